"""The recorder on a disk that loses power."""

import asyncio

import pytest

from tests.support.episodes import START_NS, label, make_header, make_samples
from tests.support.mcap_files import reference_messages
from tests.support.power import Power
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.recorder import Recorder, partial_path
from umi_daemon.recording.repair import repair


@pytest.mark.virtual_time
async def test_a_power_cut_spares_the_saved_take_and_what_was_written_of_the_next(tmp_path, clock):
    disk, header = tmp_path / "disk", make_header("robot")
    samples = make_samples(header, 2, picture=label)

    def recording(path):
        recorder = Recorder(path, header, clock)
        for sample in samples:
            recorder.add(sample)
        return recorder

    with Power(tmp_path, [disk], size="32M") as power:
        saved = await recording(disk / "saved.mcap").finish(START_NS + 2 * 10**9)
        power.reboot()
        assert read_summary(disk / "saved.mcap") == (header, saved)
        assert len(reference_messages(disk / "saved.mcap")["/camera/cam_high/jpeg"]) == 60

        recorder = recording(disk / "next.mcap")
        await asyncio.sleep(0.3)
        power.cut()
        await recorder.cancel()
        power.restore()
        repaired = repair(partial_path(disk / "next.mcap"), disk / "next.mcap")
    assert (repaired.discard.reason, repaired.counts) == ("power_lost", saved.counts)
