"""The daemon's side, through its API and the command line, with the real updater at the inbox."""

import asyncio
import subprocess

import aiohttp
import pytest

from tests.support.cli import umi
from tests.support.programs import need
from tests.support.rig_operator import Answer
from tests.support.updates import Machine, RigMachine, new_key, version_folder
from tests.support.virtual_rig import VirtualRig
from umi_daemon.backpack.software import UNANSWERED_S
from umi_daemon.system.updates.locks import try_lock
from umi_daemon.web import console


@pytest.fixture
def rig(tmp_path):
    with VirtualRig(tmp_path / "rig", serve=False) as rig:
        yield rig


@pytest.fixture
def machine(tmp_path, rig, monkeypatch):
    return RigMachine(tmp_path, rig, monkeypatch)


def send(rig, content, method="PUT", path="/update/bundle"):
    async def ask():
        async with aiohttp.request(method, f"{rig.url}/api/v1{path}", data=content) as response:
            return Answer(response.status, await response.read())

    return rig.on_loop(ask())


@pytest.mark.long
def test_an_update_is_uploaded_tried_without_takes_and_spoken_of_once(machine, rig):
    def on_trial():
        assert rig.get("/update")["progress"] == {"stage": "trial", "version": "2"}
        assert [each["code"] for each in rig.status()["warnings"]] == ["updating"]
        assert rig.request("POST", "/recording/start").json["code"] == "updating"
        assert rig.spoken[-1] == "Updating. Please wait."
        assert rig.request("POST", "/update/back").json["code"] == "updating"

    rig.new_task()
    machine.on_trial, content = on_trial, machine.bundle("2").read_bytes()
    offer = send(rig, content[:4096], "POST", "/update/check").json
    assert offer == {"version": "2", "size_bytes": len(content)}
    assert send(rig, content).json["progress"] == {"stage": "waiting", "version": "2"}
    assert machine.run("inbox") == "installed"
    status = rig.get("/update")
    assert (status["version"], status["previous"], status["progress"]) == ("2", "1.0", None)
    assert status["result"]["message"] == "Version 2 is installed."
    rig.let_run(2)
    rig.restart_daemon()
    assert rig.record()["state"] == "ready"
    assert rig.spoken.count("The update is finished. You can record again.") == 1


def test_a_version_whose_console_is_missing_is_rolled_back(machine, rig, monkeypatch, tmp_path):
    (tmp_path / "index.html").write_text('<script src="/assets/gone.js"></script>')
    monkeypatch.setattr(console, "STATIC", tmp_path)
    assert machine.install(machine.bundle("2")) == "unhealthy"
    status = rig.get("/update")
    assert (status["version"], status["result"]["ok"]) == ("1.0", False)
    assert "assets/gone.js" in rig.log_file.read_text()


@pytest.mark.long
def test_no_take_starts_on_trial_even_if_the_updater_has_died(machine, rig):
    def die():
        raise KeyboardInterrupt

    machine.on_trial = die
    with pytest.raises(KeyboardInterrupt):
        machine.install(machine.bundle("2"))
    assert rig.request("POST", "/recording/start").json["code"] == "updating"
    assert (machine.run("recover"), rig.get("/update")["version"]) == ("interrupted", "1.0")


def test_a_take_holds_off_the_daemons_requests_and_the_updater(machine, rig):
    bundle = machine.bundle("2")
    rig.new_task()
    rig.start_take()
    assert send(rig, bundle.read_bytes()).json["code"] == "during_take"
    assert machine.install(bundle) == "during_take"
    rig.let_run(2)
    assert not any("update" in words for words in rig.spoken)
    assert rig.stop_take()["state"] == "ready"
    with try_lock(machine.places.takes_lock):
        assert rig.request("POST", "/recording/start").json["code"] == "updating"


@pytest.mark.long
def test_takes_are_recorded_even_if_the_lock_cannot_be_opened(machine, rig):
    machine.places.takes_lock.unlink()
    rig.new_task()
    rig.start_take()
    assert machine.install(machine.bundle("2")) == "update_failed"
    assert rig.stop_take()["state"] == "ready"


@pytest.mark.long
def test_a_take_ends_an_upload_and_a_second_upload_is_refused(machine, rig):
    content, goes_on = machine.bundle("2", filler_bytes=20_000).read_bytes(), asyncio.Event()

    async def slowly():
        yield content[:8000]
        await goes_on.wait()
        yield content[8000:]

    async def upload():
        async with aiohttp.request("PUT", f"{rig.url}/api/v1/update/bundle", data=slowly()) as got:
            return await got.json()

    rig.new_task()
    answer = asyncio.run_coroutine_threadsafe(upload(), rig.loop)
    rig.wait_for(lambda: rig.get("/update")["progress"])
    assert send(rig, content).json["code"] == "updating"
    rig.start_take()
    rig.loop.call_soon_threadsafe(goes_on.set)
    rig.wait_for(answer.done)
    assert answer.result()["code"] == "during_take"
    assert not any(machine.places.install_request.parent.iterdir())


def test_wrong_files_are_refused_and_leave_nothing(machine, rig):
    sound = machine.bundle("2", filler_bytes=900_000).read_bytes()
    for content, status, code in [
        (machine.bundle("2", key=new_key(machine.folder, "other")).read_bytes(), 400, "unsigned"),
        (b"", 400, "not_a_bundle"),
        (sound[:-1], 400, "damaged_bundle"),
        (sound + bytes(100), 400, "damaged_bundle"),
        (machine.bundle("1").read_bytes(), 409, "not_newer"),
    ]:
        answer = send(rig, content)
        assert (answer.status, answer.json["code"]) == (status, code)
    assert rig.request("POST", "/update/back").json["code"] == "no_previous"
    assert not any(machine.places.install_request.parent.iterdir())
    assert rig.get("/update")["progress"] is None


@pytest.mark.long
def test_a_request_that_no_updater_takes_up_is_withdrawn(machine, rig):
    send(rig, machine.bundle("2").read_bytes())
    rig.backpack.software._asked_s -= UNANSWERED_S + 1  # sooner than the rig could live it
    assert rig.get("/update")["result"]["code"] == "no_updater"
    assert not machine.places.install_request.exists()


def test_a_workstation_and_a_package_without_keys_say_so(rig, tmp_path, monkeypatch):
    rig.start_daemon()
    assert rig.get("/update")["unavailable"]["code"] == "not_packaged"
    assert send(rig, b"anything").json["code"] == "not_packaged"
    machine = Machine(tmp_path)
    machine.host_daemons(monkeypatch)
    (machine.places.keys / "maker.pub").unlink()
    rig.restart_daemon()
    assert "without a signing key" in umi("update", "status", "--url", rig.url).stdout
    assert send(rig, machine.bundle("2").read_bytes()).json["code"] == "no_keys"


@pytest.mark.long
def test_the_commands_follow_a_change_to_its_end(machine, rig):
    def command(*words):
        clock = type(machine.clock)()
        clock.meanwhile = lambda: machine.run("inbox")
        return umi("update", *words, "--url", rig.url, clock=clock)

    rig.loop.speed = 1
    installed = command("install", machine.bundle("2", filler_bytes=5_000_000))
    assert (installed.returncode, installed.stdout) == (0, "Version 2 is installed.\n")
    assert command("status").stdout.startswith("Running: 2\nPrevious: 1.0\n")
    machine.on_trial = lambda: setattr(machine, "report", "Takes missing: 3")
    failed = command("back")
    assert failed.returncode == 1 and "(3 were missing)" in failed.stderr
    machine.on_trial = lambda: None
    assert command("back").stdout == "The backpack is back on version 1.0.\n"


def test_openssl_reads_our_keys_and_signatures_and_we_read_its_locked_key(tmp_path, monkeypatch):
    def shell(script):
        return subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True)

    need("openssl", "openssl")
    monkeypatch.chdir(tmp_path)
    version_folder(tmp_path / "built", "2")
    assert umi("update", "keygen", "lab").returncode == 0
    assert (tmp_path / "lab.key").stat().st_mode & 0o077 == 0
    assert "never overwritten" in umi("update", "keygen", "lab").stderr
    sign = ("update", "sign", "built", "--out", "dist/2.umi", "--key")
    assert "not a private Ed25519 key" in umi(*sign, "lab.pub").stderr
    shell("openssl pkey -in lab.key -aes256 -passout pass:secret -out locked.key")
    assert "wrong passphrase" in umi(*sign, "locked.key", typed="guess\n").stderr
    assert umi(*sign, "locked.key", typed="secret\n").returncode == 0
    checked = shell("""
        head -n 2 dist/2.umi >signed
        head -n 3 dist/2.umi | tail -n 1 | base64 -d >signature
        openssl pkeyutl -verify -pubin -inkey lab.pub -rawin -in signed -sigfile signature
        tail -n +4 dist/2.umi | tar --list --zstd
    """)
    assert "Verified" in checked.stdout and "./build.json" in checked.stdout
