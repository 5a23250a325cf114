"""A copy of a mounted disk image holds only what reached the device, as after a power cut."""

import asyncio
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.episodes import START_NS, label, make_header, make_samples
from tests.support.mcap_files import reference_messages
from tests.support.programs import need
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.recorder import Recorder, partial_path
from umi_daemon.recording.repair import repair


@contextmanager
def mounted(image):
    folder = image.with_suffix("")
    folder.mkdir()
    # The journal must not commit by itself, or a missing sync could go unnoticed.
    command = [need("mount", "mount"), "-o", "loop,commit=600", image, folder]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs root and a loop device")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.virtual_time
async def test_a_power_cut_spares_the_saved_take_and_what_was_written_of_the_next(tmp_path, clock):
    image = tmp_path / "disk.img"
    subprocess.run([need("mkfs.ext4", "e2fsprogs"), "-q", image, "24M"], check=True)
    header = make_header("robot")
    samples = make_samples(header, 2, picture=label)

    def recording(path):
        recorder = Recorder(path, header, clock)
        for sample in samples:
            recorder.add(sample)
        return recorder

    with mounted(image) as disk:
        saved = await recording(disk / "saved.mcap").finish(START_NS + 2 * 10**9)
        just_saved = shutil.copy(image, tmp_path / "just_saved.img")
        recorder = recording(disk / "next.mcap")
        await asyncio.sleep(0.3)
        mid_take = shutil.copy(image, tmp_path / "mid_take.img")
        await recorder.cancel()

    with mounted(just_saved) as disk:
        assert read_summary(disk / "saved.mcap") == (header, saved)
        assert len(reference_messages(disk / "saved.mcap")["/camera/cam_high/jpeg"]) == 60
    with mounted(mid_take) as disk:
        repaired = repair(partial_path(disk / "next.mcap"), disk / "next.mcap")
    assert (repaired.discard.reason, repaired.counts) == ("power_lost", saved.counts)
