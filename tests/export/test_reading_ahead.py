import os

import pytest

from umi_daemon.export.s3 import PARALLEL_READS, open_ranges


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="only Linux takes the advice")
def test_the_disk_is_told_of_each_read_before_it_comes_and_of_only_a_few(tmp_path, monkeypatch):
    content, sizes, told = os.urandom(10_000), dict.fromkeys(range(0, 9000, 100), 10), []
    (path := tmp_path / "take").write_bytes(content)
    monkeypatch.setattr(os, "posix_fadvise", lambda _, *advice: told.append(advice[:2]))
    with open_ranges(path, {9999: 0} | sizes) as file:
        for done, (offset, size) in enumerate(sizes.items()):
            assert done < len(told) <= done + PARALLEL_READS
            file.seek(offset)
            assert file.read(size) == content[offset : offset + size]
    assert told == list(sizes.items())
