"""Installed as users install it, the package serves the console far from any checkout."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")

pytestmark = [pytest.mark.long, pytest.mark.timeout(1200)]


def wheel(folder):
    """By way of the source archive, which must therefore be complete too."""
    subprocess.run([UV, "build", "--out-dir", folder, ROOT], check=True)
    (built,) = folder.glob("*.whl")
    return built


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_demo_and_serves_the_console(source, tmp_path, open_console):
    venv = tmp_path / "venv"
    install = [UV, "pip", "install", "--python", venv, source(tmp_path)]
    for command in ([UV, "venv", "--python", sys.executable, venv], install):
        subprocess.run(command, cwd=tmp_path, check=True)
    command = [venv / "bin/umi", "demo"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            page = open_console(
                demo.stdout.readline().removeprefix("Console:").strip(), previews=True
            )
            expect(page.locator(".feed[data-state=live]")).to_have_count(8)
            expect(page.get_by_role("button", name="Start recording")).to_be_enabled()
        finally:
            demo.terminate()
