"""ModelScope. A location is a dataset repository, and each `put` is one commit.

The library's own transfers are avoided: its uploads make a missing repository public, and its
downloads ask a cloud's metadata address which region they are in.
"""

import base64
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from modelscope_hub import HubApi
from modelscope_hub.config import HubConfig
from modelscope_hub.errors import APIError, NotExistError

from umi_daemon.upload.destinations import ModelScopeDestination
from umi_daemon.upload.remote import BLOCK_BYTES, Advance, File, Write, http_refusal, reads_back

DATASET = "dataset"
TEXT_SUFFIXES = (".json", ".jsonl", ".md", ".html", ".sha256")
MAX_INLINE_BYTES = 1024 * 1024

for library in ("modelscope_hub", "urllib3"):
    logging.getLogger(library).setLevel(logging.CRITICAL)  # they log signed addresses


class ModelScope:
    def __init__(self, destination: ModelScopeDestination, location: str) -> None:
        self._visibility = "private" if destination.private else "public"
        self._repo = f"{destination.namespace}/{location}"
        token = destination.token.get_secret_value()
        self._api = HubApi(HubConfig(endpoint=destination.endpoint, token=token))

    def check(self) -> None:
        self._api.whoami()

    def lacking(self, files: Sequence[File]) -> list[File]:
        checksums: dict[str, str | None] = {}
        for folder in {PurePosixPath(file.name).parent for file in files}:
            root = str(folder) if folder.name else "/"
            with suppress(NotExistError):
                listing = self._api.legacy.list_repo_files(self._repo, DATASET, root=root)
                checksums |= {entry["Path"]: entry.get("Sha256") for entry in listing}

        def held(file: File) -> bool:
            checksum = checksums.get(file.name)
            return checksum == file.sha256 if checksum else reads_back(self, file)

        return [file for file in files if file.name not in checksums or not held(file)]

    def put(self, files: Sequence[File], advance: Advance) -> None:
        if not self._api.repo_exists(self._repo, DATASET):
            # Given no licence, the library would declare the data to be under Apache 2.0.
            self._api.create_repo(self._repo, DATASET, visibility=self._visibility, license="other")
        actions = []
        for file in files:
            action = {"action": "create", "path": file.name, "size": file.size}
            actions.append(action | self._content(file))
            advance(file.size)
        self._api.legacy.create_commit(self._repo, DATASET, actions, f"Upload {len(files)} files")

    def read(self, name: str, write: Write) -> bool:
        try:
            response = self._api.legacy.download_stream(self._repo, DATASET, name)
        except NotExistError:
            self._api.whoami()  # to a wrong token, every private repository is "not found"
            return False
        with response:
            for block in response.iter_content(BLOCK_BYTES):
                write(block)
        return True

    def tag(self, version: str) -> None:
        """lerobot cannot load from ModelScope by name, so nothing looks for a tag."""

    def refusal(self, error: BaseException) -> str | None:
        if not isinstance(error, APIError):
            return None
        return http_refusal(error.status_code, error.message)

    def close(self) -> None:
        """The library offers nothing to close."""

    def _content(self, file: File) -> dict[str, object]:
        """Small text travels inside the commit. The rest goes ahead, unless the hub has it."""
        if file.name.endswith(TEXT_SUFFIXES) and file.size <= MAX_INLINE_BYTES:
            text = base64.b64encode(file.path.read_bytes()).decode()
            return {"type": "normal", "sha256": "", "content": text, "encoding": "base64"}
        blob = {"oid": file.sha256, "size": file.size}
        if url := self._api.legacy.validate_blobs(self._repo, DATASET, [blob]).get(file.sha256):
            with file.path.open("rb") as source:
                self._api.legacy.upload_blob(url, source, file.size)
        return {"type": "lfs", "sha256": file.sha256, "content": "", "encoding": ""}
