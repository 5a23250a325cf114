import errno
import os
import shutil
import sys
from collections import namedtuple
from contextlib import contextmanager
from functools import cache
from itertools import count

import pytest

from tests.support.updates import Machine, new_key, version_folder
from umi_daemon.system.updates import updater
from umi_daemon.system.updates.bundle import write_bundle
from umi_daemon.system.updates.locks import try_lock
from umi_daemon.system.updates.usb import bundles_in, install_newest


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_updates_keep_one_version_to_step_back_to(machine):
    for version in ("1.9", "1.10", "2"):
        assert machine.install(machine.bundle(version)) == "installed"
        assert machine.version == version
    assert machine.kept() == {"1.10", "2"}
    assert machine.step_back() == "stepped_back"
    assert (machine.version, machine.kept()) == ("1.10", {"1.10"})
    assert machine.step_back() == "no_previous"
    assert machine.version == "1.10"


def test_the_first_update_steps_back_to_the_package(machine):
    machine.install(machine.bundle("1.1"))
    assert machine.step_back() == "stepped_back"
    assert (machine.version, machine.kept()) == ("1.0", set())


def test_a_crashing_version_is_given_up_quickly_and_the_way_back_stays(machine):
    machine.install(machine.bundle("1.1"))
    began_s = machine.clock.now_s()
    assert machine.install(machine.bundle("1.2", "crashing")) == "crashes"
    assert machine.clock.now_s() - began_s < 15
    assert (machine.version, machine.kept(), machine.record.previous) == ("1.1", {"1.1"}, "package")


def test_a_step_back_that_fails_returns_to_the_later_version(machine):
    machine.install(machine.bundle("1.1"))
    (machine.places.folder("package") / "bin/python").write_text("crashing")
    assert machine.step_back() == "crashes"
    assert machine.version == "1.1"


def edited(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


REFUSED = [
    ("unsigned", lambda m: m.bundle("2", key=new_key(m.folder, "stranger"))),
    ("unsigned", lambda m: edited(m.bundle("2"), lambda b: b.replace(b'"2"', b'"3"', 1))),
    ("not_a_bundle", lambda m: edited(m.bundle("2"), lambda b: b.split(b"\n", 3)[3])),
    ("not_a_bundle", lambda m: edited(m.bundle("2"), lambda b: b"")),
    ("damaged_bundle", lambda m: edited(m.bundle("2"), lambda b: b[:-1])),
    ("damaged_bundle", lambda m: edited(m.bundle("2"), lambda b: b + b"\n")),
    ("damaged_bundle", lambda m: edited(m.bundle("2"), lambda b: b[:-1] + bytes([b[-1] ^ 1]))),
    ("wrong_architecture", lambda m: m.bundle("2", architecture="amd64")),
    ("needs_package", lambda m: m.bundle("2", system_files=2)),
    ("not_newer", lambda m: m.bundle("1.0.0")),
    ("not_newer", lambda m: m.bundle("0.9")),
]


@pytest.mark.parametrize(("reason", "make"), REFUSED, ids=[reason for reason, _ in REFUSED])
def test_a_wrong_bundle_is_refused_before_anything_is_unpacked(machine, monkeypatch, reason, make):
    monkeypatch.setattr(updater, "unpack", lambda *_: pytest.fail("it was unpacked"))
    assert machine.install(make(machine)) == reason
    assert (machine.version, machine.stops, machine.kept()) == ("1.0", 0, set())
    assert not machine.places.install_request.exists()


def test_nothing_is_installed_without_a_key_and_a_damaged_key_harms_no_other(machine):
    (machine.places.keys / "a.pub").write_text("rubbish")
    assert machine.install(machine.bundle("2")) == "installed"
    (machine.places.keys / "maker.pub").unlink()
    assert machine.install(machine.bundle("3")) == "no_keys"


def test_a_full_disk_is_refused(machine, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(150_000_000))
    assert machine.install(machine.bundle("2")) == "no_room"
    assert (machine.record.outcome.detail, machine.stops) == ("51", 0)


@pytest.mark.parametrize("kind", ["link", "pipe", "folder"])
def test_a_request_that_is_no_plain_file_is_removed_and_leads_nowhere(machine, kind):
    bundle, request = machine.bundle("2"), machine.places.install_request
    if kind == "folder":
        request.mkdir()
        (request / "link").symlink_to(machine.folder)
    else:
        request.symlink_to(bundle) if kind == "link" else os.mkfifo(request)
    assert machine.run("inbox") == "not_a_bundle"
    assert bundle.exists() and not os.path.lexists(request)


def test_what_is_unpacked_is_the_copy_that_was_checked(machine, monkeypatch):
    bundle, real_unpack = machine.bundle("2"), updater.unpack
    os.link(bundle, machine.places.install_request)

    def unpack(*arguments):
        bundle.write_bytes(machine.bundle("2", "crashing").read_bytes())
        real_unpack(*arguments)

    monkeypatch.setattr(updater, "unpack", unpack)
    assert machine.run("inbox") == "installed"


def test_files_are_readable_by_all_and_never_run_as_their_owner(machine):
    folder = version_folder(machine.folder / "odd", "2")
    (folder / "bin/python").chmod(0o4700)
    (folder / "build.json").chmod(0o666)
    write_bundle(folder, machine.key, machine.folder / "odd.umi")
    umask = os.umask(0o022)
    try:
        machine.install(machine.folder / "odd.umi")
    finally:
        os.umask(umask)
    modes = [(machine.running / name).stat().st_mode for name in ("bin/python", "build.json")]
    assert modes == [0o100755, 0o100644]


def test_a_take_refuses_the_change_and_none_can_start_during_one(machine):
    with try_lock(machine.places.takes_lock, shared=True):
        assert machine.install(machine.bundle("2")) == "during_take"
    assert (machine.stops, machine.record.shunned) == (0, [])
    granted = []
    machine.clock.meanwhile = lambda: granted.append(
        try_lock(machine.places.takes_lock, shared=True)
    )
    assert machine.install(machine.bundle("2")) == "installed"
    assert granted and not any(granted)


# Power cuts, and failing disks

FILE_EVENTS = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.symlink", "subprocess.Popen")
before_file_step = []


def audit(event, arguments):
    if before_file_step and (
        event in FILE_EVENTS or (event == "open" and arguments[2] & os.O_CREAT)
    ):
        before_file_step[0]()


@cache
def watch_file_steps():
    sys.addaudithook(audit)  # which can never be removed


class PowerCut(BaseException):
    pass


@contextmanager
def failing_at(machine, step, error):
    """Steps are all changes of files, and the trial's waits. After a power cut none succeeds."""
    steps, struck = count(), []

    def strike():
        if next(steps) == step or (struck and isinstance(error, PowerCut)):
            struck.append(error)
            raise error

    watch_file_steps()
    before_file_step.append(strike)
    machine.clock.meanwhile = strike
    try:
        yield struck
    except type(error):
        assert struck
    finally:
        before_file_step.clear()
        machine.clock.meanwhile = lambda: None


# What is installed first, what is then asked for, and the versions that may run afterwards.
CHANGES = {
    "first update": ([], ("2", "sound"), {"1.0", "2"}),
    "third update": (["1.1", "1.2"], ("2", "sound"), {"1.2", "2"}),
    "rollback": (["1.1"], ("2", "crashing"), {"1.1"}),
    "step back": (["1.1", "1.2"], None, {"1.2", "1.1"}),
    "step back to the package": (["1.1"], None, {"1.1", "1.0"}),
}


@pytest.mark.parametrize(
    "error",
    [PowerCut(), pytest.param(OSError(errno.EIO, "I/O error"), marks=pytest.mark.long)],
    ids=repr,
)
@pytest.mark.parametrize(("installed", "asked", "allowed"), CHANGES.values(), ids=CHANGES)
def test_a_failure_at_any_step_leaves_a_whole_version_running(
    machine, monkeypatch, installed, asked, allowed, error
):
    monkeypatch.setattr(updater, "TRIAL_POLL_S", 20)
    for version in installed:
        machine.install(machine.bundle(version))
    request = machine.places.install_request if asked else machine.places.back_request
    content = machine.bundle(*asked).read_bytes() if asked else b""
    before = shutil.copytree(machine.places.home, machine.folder / "before", symlinks=True)
    seen = set()
    for step in count():
        shutil.rmtree(machine.places.home)
        shutil.copytree(before, machine.places.home, symlinks=True)
        machine.boot()
        request.write_bytes(content)
        with failing_at(machine, step, error) as struck:
            machine.run("inbox")
        if isinstance(error, PowerCut):
            for again in range(step % 4, 20, 4):  # and the recovery is cut too
                with failing_at(machine, again, error):
                    machine.boot()
            machine.boot()
        elif machine.places.work.exists():
            machine.run("recover")  # as the unit's `OnFailure` does
        record = machine.record
        assert machine.running == machine.places.folder(record.current), step
        assert machine.version in allowed and record.change is None, step
        assert machine.kept() == {record.current, record.previous} - {"package", None}, step
        for name in filter(None, (record.current, record.previous)):
            assert (machine.places.folder(name) / "bin/python").read_text() == "sound", step
        seen.add(machine.version)
        if not struck:
            break
    assert seen == allowed and step > 15


def test_a_damaged_record_leaves_the_running_version_in_place(machine):
    machine.install(machine.bundle("1.1"))
    machine.places.record.write_text("{")
    assert machine.install(machine.bundle("1.2", "crashing")) == "crashes"
    assert machine.version == "1.1"


# USB disks


def plug(machine, *bundles, release=lambda: None):
    disk = machine.folder / "disk"
    shutil.rmtree(disk, ignore_errors=True)
    (disk / "umi").mkdir(parents=True)
    (disk / "._1.umi").write_text("what macOS adds")
    for bundle in bundles:
        shutil.copy(bundle, disk / bundle.name.upper())
    before = machine.record.outcome
    with (updater := machine.updater()).alone():
        install_newest(updater, bundles_in(disk), release)
    return machine.record.outcome.reason if machine.record.outcome != before else None


def test_a_disk_installs_its_newest_bundle_that_fits_and_is_let_go_before_the_restart(machine):
    bundles = [machine.bundle(each) for each in ("1.10", "1.9", "0.5")]
    bundles.append(machine.bundle("3", architecture="amd64"))
    stops = []
    assert plug(machine, *bundles, release=lambda: stops.append(machine.stops)) == "installed"
    assert (machine.version, stops) == ("1.10", [0])
    assert plug(machine, *bundles) is None  # as at each boot


def test_a_disk_says_why_it_installs_nothing_unless_it_has_no_bundle(machine):
    assert plug(machine) is None
    assert plug(machine, machine.bundle("0.9")) == "not_newer"
    assert plug(machine, machine.bundle("2", key=new_key(machine.folder, "other"))) == "unsigned"
    assert machine.stops == 0


def test_a_disk_never_repeats_what_failed_or_was_stepped_back_from(machine):
    broken, unwanted = machine.bundle("3", "crashing"), machine.bundle("2")
    assert plug(machine, broken) == "crashes"
    assert plug(machine, broken) is None  # so the console still says why
    assert plug(machine, broken, unwanted) == "installed"
    machine.step_back()
    assert plug(machine, unwanted) is None
    machine.step_back()
    assert (plug(machine, broken, unwanted), machine.version) == ("tried_before", "1.0")
    assert machine.install(unwanted) == "installed"


def test_a_disk_tries_again_after_one_power_cut_but_not_after_two(machine):
    def cut():
        raise PowerCut

    bundle, machine.clock.meanwhile = machine.bundle("2"), cut
    for _ in range(2):
        with pytest.raises(PowerCut):
            plug(machine, bundle)
        machine.boot()
    assert (plug(machine, bundle), machine.version) == ("tried_before", "1.0")


def test_a_disk_waits_for_the_take_to_end(machine):
    take, ends_s = try_lock(machine.places.takes_lock, shared=True), machine.clock.now_s() + 600

    def record():
        assert take.closed or machine.stops == 0
        if machine.clock.now_s() > ends_s:
            take.close()

    machine.clock.meanwhile = record
    assert plug(machine, machine.bundle("2")) == "installed"


# dpkg


@pytest.mark.parametrize(
    ("package", "running", "previous", "returns"),
    [
        ({"version": "3"}, "3", "2", False),
        ({"version": "2"}, "2", "1.5", False),
        ({"version": "1.7"}, "2", "package", False),
        ({"version": "1.0"}, "2", "1.5", False),
        ({"version": "3", "system_files": 2}, "3", None, False),
        ({"version": "1.7", "system_files": 2}, "1.7", None, True),
    ],
)
def test_after_dpkg_the_newest_version_that_suits_the_package_runs(
    machine, package, running, previous, returns
):
    machine.install(machine.bundle("1.5"))
    machine.install(machine.bundle("2"))
    shutil.rmtree(machine.places.folder("package"))
    version_folder(machine.places.folder("package"), **package)
    machine.run("package")
    machine.boot()
    record = machine.record
    assert (machine.version, record.previous, bool(record.return_id)) == (
        running,
        previous,
        returns,
    )
    assert machine.kept() == {record.current, record.previous} - {"package", None}
