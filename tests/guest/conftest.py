import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.guest.backpack import Backpack
from tests.guest.machine import PATIENCE_S, Machine
from tests.support.programs import need

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Switched on, with a package and a signed update to 2.0 in `/host`, and neither installed."""
    need("qemu-system-x86_64", "qemu-system-x86 qemu-utils")
    need("mmdebstrap", "mmdebstrap")
    folder, guest = tmp_path_factory.mktemp("guest"), Path(os.environ["UMI_GUEST"]).absolute()
    host = shutil.copytree(HERE / "inside", folder / "host")
    for command in (
        [sys.executable, "-m", "umi_daemon", "update", "keygen", folder / "maker"],
        ["make", "deb", "VERSION=1.0", f"DIST={host}", f"KEYS={folder}/maker.pub"],
        ["make", "bundle", "VERSION=2.0", f"DIST={host}", f"KEY={folder}/maker.key"],
        ["tools/build_system_guest.sh", guest, host / "umi-daemon_1.0_amd64.deb"],
    ):
        subprocess.run(command, cwd=ROOT, check=True)
    machine = Machine(guest, folder)
    try:
        machine.switch_on()
        yield machine
    finally:
        machine.cut_power()


@pytest.fixture(scope="module")
def owned_backpack(machine):
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=need("chromium-headless-shell", "chromium-headless-shell"),
            args=["--disable-gpu"],
            proxy={"server": f"socks5://127.0.0.1:{machine.proxy_port}"},
        )
        page = browser.new_page(viewport={"width": 1180, "height": 820}, locale="en-GB")
        page.set_default_timeout(PATIENCE_S * 1000)
        page.clock.install()
        # Out of sight it pulls no previews, which the guest has no time for.
        page.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
        yield Backpack(machine, page)


@pytest.fixture
def backpack(owned_backpack, request):
    """Each test leaves a picture of the tablet, and pytest shows the journal of one that fails."""
    machine = owned_backpack.machine
    yield owned_backpack
    owned_backpack.page.screenshot(path=machine.folder / f"{request.node.name}.png")
    print(machine.attempt("journalctl --cursor-file /root/cursor | grep -v qemu-ga | tail -200")[1])
