"""The diagnostics bundle: what a maintainer needs to see, and no secret.

Files go in by name, never by sweeping the data folder, which holds tokens and destinations.
"""

import io
import platform
import re
from collections.abc import Sequence
from importlib.metadata import distributions
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel

from umi_daemon.doctor.findings import Finding
from umi_daemon.model.addresses import public_part
from umi_daemon.model.config import Config
from umi_daemon.model.logs import LOG_FILE

# Models mask their own secrets, but a library's log line may quote an address as it is.
ADDRESS = re.compile(r'https?://[^\s"]+', re.IGNORECASE)


def make_bundle(config: Config, status: BaseModel, findings: Sequence[Finding]) -> bytes:
    packages = sorted(f"{package.name} {package.version}" for package in distributions())
    texts = {
        "findings.txt": "\n".join(f"{f.level}\t{f.subject}\t{f.text}" for f in findings),
        "status.json": status.model_dump_json(indent=2),
        "config.json": config.model_dump_json(indent=2),  # which masks its passwords
        "versions.txt": "\n".join([platform.platform(), platform.python_version(), *packages]),
    }
    log = config.state_folder / LOG_FILE
    for file in log.parent.glob(f"{log.name}*"):
        texts[f"logs/{file.name}"] = file.read_text("utf-8", errors="replace")
    calibration = config.calibration_folder
    for file in (*calibration.glob("rig.json"), *calibration.glob("tactile/*.json")):
        name = f"calibration/{file.relative_to(calibration)}"
        texts[name] = file.read_text("utf-8", errors="replace")

    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as bundle:
        for name, text in texts.items():
            bundle.writestr(name, ADDRESS.sub(lambda found: public_part(found[0]), text))
    return content.getvalue()
