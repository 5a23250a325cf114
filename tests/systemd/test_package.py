"""The package's scripts, as far as they run without root. `make test-deb` installs it."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import need
from tests.support.virtual_rig import VirtualRig
from umi_daemon.system.updates.keys import make_key_pair
from umi_daemon.system.updates.locks import try_lock

ROOT = Path(__file__).parents[2]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def version(tmp_path):
    """A version folder with no program in it."""
    (folder := tmp_path / "version").mkdir()
    (folder / "build.json").write_text('{"version": "1.2.0", "architecture": "arm64"}')
    return folder


def prerm(takes_lock):
    """This process is its daemon. Each of its pauses, and its stop, lasts until it reads a line."""
    script = f"""
        . {ROOT}/debian/common.sh
        TAKES_LOCK={takes_lock}
        booted() {{ true; }}
        systemctl() {{ [ "$1" != show ] || echo {os.getpid()}; }}
        sleep() {{ echo pause; read -r _; }}
        deb-systemd-invoke() {{ echo "$@"; read -r _; }}
        stop_between_takes umi-daemon.service"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1}
    return subprocess.Popen(["bash", "-ec", script], text=True, **pipes)


def expect_wait(script):
    assert script.stdout.readline().startswith("Waiting for the take")
    assert script.stdout.readline() == "pause\n"


def expect_stop(script):
    script.stdin.write("\n")
    assert script.stdout.readline() == "stop umi-daemon.service\n"


def test_dpkg_stops_a_daemon_with_no_lock_only_once_its_take_is_saved(tmp_path):
    with VirtualRig(tmp_path) as rig:
        rig.new_task()
        rig.start_take()
        with prerm(tmp_path / "absent") as script:
            expect_wait(script)
            rig.let_run(1)
            assert rig.request("POST", "/recording/stop").json["state"] == "ready"
            expect_stop(script)


def test_dpkg_waits_for_the_lock_of_takes_and_lets_none_begin_during_the_stop(tmp_path):
    (lock := tmp_path / "takes.lock").touch()
    with try_lock(lock, shared=True) as take, prerm(lock) as script:
        expect_wait(script)
        take.close()
        expect_stop(script)
        assert try_lock(lock, shared=True) is None


@pytest.mark.parametrize(
    ("link", "runs"),
    [(None, "package"), ("versions/2.0", "versions/2.0"), ("versions/gone", "package")],
)
def test_the_launcher_runs_the_current_version_by_its_real_path(tmp_path, link, runs):
    for folder in ("bin", "package/bin", "versions/2.0/bin"):
        (tmp_path / folder).mkdir(parents=True)
        (python := tmp_path / folder / "python").write_text('#!/bin/sh\nprintf "%s|" "$0" "$@"')
        python.chmod(0o755)
    (launcher := tmp_path / "bin/umi").write_text((ROOT / "debian/umi").read_text())
    (tmp_path / "umi").symlink_to(launcher)
    if link:
        (tmp_path / "current").symlink_to(link)
    said = run("sh", tmp_path / "umi", "two words").stdout
    assert said == f"{tmp_path / runs}/bin/python|-I|-m|umi_daemon|two words|"


def test_the_package_holds_every_system_file_and_the_chosen_key(tmp_path, version):
    dpkg_deb = need("dpkg-deb", "dpkg")
    make_key_pair(tmp_path / "lab.key", tmp_path / "lab.pub")
    built = run(ROOT / "tools/build_deb.sh", version, tmp_path, tmp_path / "lab.pub")
    assert built.stdout == f"{tmp_path}/umi-daemon_1.2.0_arm64.deb\n", built.stderr
    run(dpkg_deb, "--raw-extract", built.stdout.strip(), tmp_path / "root")
    held = {path.read_bytes() for path in (tmp_path / "root").rglob("*") if path.is_file()}
    wanted = [tmp_path / "lab.pub", *filter(Path.is_file, (ROOT / "systemd").rglob("*"))]
    assert [path for path in wanted if path.read_bytes() not in held] == []


def test_a_private_key_is_never_packed(tmp_path, version):
    make_key_pair(tmp_path / "mistaken.pub", tmp_path / "other.pub")
    built = run(ROOT / "tools/build_deb.sh", version, tmp_path / "dist", tmp_path / "mistaken.pub")
    assert built.returncode != 0
    assert "not a public Ed25519 key" in built.stderr
    assert list((tmp_path / "dist").iterdir()) == []


@pytest.mark.parametrize(
    ("arch", "number", "words"),
    [("aarch64", "1.0", "amd64 or arm64"), ("amd64", "v1.0", "such as 1.2.0")],
)
def test_a_wrong_architecture_or_version_is_refused_at_once(tmp_path, arch, number, words):
    built = run(ROOT / "tools/build_version.sh", arch, number, tmp_path / "version")
    assert built.returncode == 2
    assert words in built.stderr
