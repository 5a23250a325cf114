"""A right double click, the real speech engine, and a listener who types what is heard."""

import io
from zipfile import ZipFile

from tests.support.listening import digits_in, keeping_player
from tests.support.virtual_rig import VirtualRig
from umi_daemon.web.pairing import Pairings


def test_whoever_hears_the_code_pairs_and_it_is_kept_nowhere(tmp_path):
    config = {"http": {"pairing": True}, "voice": {"player": keeping_player(tmp_path / "heard")}}
    with VirtualRig(tmp_path, config=config, speed=1) as rig:
        bearer = {"Authorization": f"Bearer {Pairings(rig.data_dir).new_token('script')}"}
        rig.request("PATCH", "/preferences", {"voice": False, "volume": 0}, bearer)
        rig.wait_for(lambda: not rig.post("/pair/waiting", {"language": "zh-CN"})["obstacle"])
        rig.sim.press("right", "double")
        rig.wait_for((tmp_path / "heard/0").exists)
        code, once_more = digits_in((tmp_path / "heard/0").read_bytes(), "zh")
        assert code == once_more and len(code) == 8

        bundle = ZipFile(io.BytesIO(rig.request("GET", "/diagnostics", headers=bearer).content))
        files = [file for file in rig.data_dir.rglob("*") if file.is_file()]
        outputs = [*map(bundle.read, bundle.namelist()), *(file.read_bytes() for file in files)]
        assert not any(code.encode() in output for output in outputs)
        assert not [file for file in files if file.suffix == ".wav"]
        assert [rig.request("POST", "/pair", {"code": code}).status for _ in "12"] == [200, 403]
