"""`umi sim`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from umi_daemon.model.calibration import FisheyeSource
from umi_daemon.sim.options import (
    EyeSize,
    FirmwareVersion,
    HeadsetApp,
    Options,
    WristSize,
    parse_latency,
)


def sim(
    folder: Annotated[Path, Option("--dir", help="Gets umi.toml, sim.json and the daemon's data.")],
    footage: Annotated[
        Path | None, Option(help="A LeRobot dataset to show on the wrist and head cameras.")
    ] = None,
    headset: Annotated[
        HeadsetApp, Option(case_sensitive=False, help="The headset's app.")
    ] = HeadsetApp.XENSE,
    firmware: Annotated[
        FirmwareVersion, Option(help="The grippers' firmware.")
    ] = FirmwareVersion.V1_2_2,
    eye_size: Annotated[
        EyeSize, Option(case_sensitive=False, help="The resolution that the wearer has picked.")
    ] = EyeSize.SMALL,
    latency: Annotated[
        list[str] | None, Option(metavar="SLOT=MS", help="A camera's latency. May be repeated.")
    ] = None,
    rate_factor: Annotated[int, Option(min=1, max=4, help="Multiplies every frame rate.")] = 1,
    fisheye: Annotated[
        FisheyeSource, Option(case_sensitive=False, help="The lens values that the grippers hold.")
    ] = FisheyeSource.OWN,
    wrist_size: Annotated[
        WristSize, Option(case_sensitive=False, help="The mode that the wrist cameras are in.")
    ] = WristSize.SMALL,
) -> None:
    """Play a whole rig on loopback, for `umi serve` to record."""
    import asyncio

    from umi_daemon.sim.process import simulate
    from umi_daemon.sim.remote import CONFIG_FILE, Addresses

    def announce(addresses: Addresses) -> None:
        print(f"Simulator panel: {addresses.control_url}")
        print(f"Record it with:  umi serve --config {folder / CONFIG_FILE}", flush=True)

    latencies_ns = dict(map(parse_latency, latency or ()))
    options = Options(
        footage, headset, firmware, eye_size, latencies_ns, rate_factor, fisheye, wrist_size
    )
    asyncio.run(simulate(folder.absolute(), options, announce))
