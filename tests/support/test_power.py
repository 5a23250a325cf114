"""A cut that lost nothing would let every test of power cuts pass."""

import subprocess

from tests.support.power import Power
from umi_daemon.model.files import write_atomically


def test_a_cut_spares_only_what_was_synced_on_each_disk(tmp_path):
    roots = [tmp_path / "one", tmp_path / "other"]
    with Power(tmp_path, roots, size="32M") as power:
        boot = [*power.prefix, "cat", "/proc/sys/kernel/random/boot_id"]
        earlier = subprocess.check_output(boot)
        for root in roots:
            (root / "named").write_bytes(b"unsynced")
            write_atomically(root / "safe", b"synced")
            (root / "unnamed").write_bytes(b"unsynced")
        power.reboot()
        for root in roots:
            left = {file.name: file.read_bytes() for file in root.iterdir() if file.is_file()}
            assert left == {"named": b"", "safe": b"synced"}
        assert subprocess.check_output(boot) != earlier


def test_a_drive_keeps_any_of_the_blocks_that_it_took_since_its_last_flush(tmp_path):
    file, size = tmp_path / "disk/file", 256 * 4096
    with Power(tmp_path, [file.parent], size="32M") as power:
        write_atomically(file, b"o" * size)
        past_the_page_cache = ["dd", f"of={file}", "oflag=direct", "conv=notrunc", "obs=64K"]
        subprocess.run(past_the_page_cache, input=b"n" * size, check=True)
        power.reboot()
        assert b"on" in file.read_bytes()
        assert b"no" in file.read_bytes()
