import io
import os
import random
import zipfile

from umi_daemon.jobs.zipping import BLOCK_BYTES, zipped


def test_a_folder_streams_in_small_blocks_whatever_its_dates(tmp_path):
    files = {"videos/a.mp4": random.Random(1).randbytes(3 * BLOCK_BYTES + 5), "meta/空.json": b""}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(content)
        os.utime(tmp_path / name, (0, 0))
    blocks = list(zipped(tmp_path))
    assert all(0 < len(block) < BLOCK_BYTES + 1000 for block in blocks)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(blocks)))
    assert {name: archive.read(name) for name in archive.namelist()} == files
