import asyncio
import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import AsyncMock

import pytest
from aiohttp import ClientError, ClientSession, CookieJar, WSMsgType, web
from aiohttp.test_utils import TestClient, TestServer

from tests.support.cli import umi
from umi_daemon.model.base import Model
from umi_daemon.model.config import HttpConfig
from umi_daemon.sim.process import reserved_port
from umi_daemon.web.api import Routes
from umi_daemon.web.pairing import BROWSER, Pairings
from umi_daemon.web.server import build_application, serving
from umi_daemon.web.viewers import serve_viewer

RELEASED = Path(__file__).parents[1] / "released/v1/pairing"
FILE_BYTES = 200_000_000

pytestmark = pytest.mark.virtual_time
routes = Routes()


class Secret(Model):
    value: int


@routes.get("/secret")
async def secret() -> Secret:
    return Secret(value=42)


@routes.get("/who")
async def who(asker: str) -> web.Response:
    return web.Response(text=asker)


@routes.get("/ticks")
async def ticks(request: web.Request) -> web.WebSocketResponse:
    async def tick(socket):
        while True:
            await socket.send_str("tick")
            await asyncio.sleep(0.02)

    return await serve_viewer(request, tick)


@routes.get("/file")
async def file(folder: Path) -> web.FileResponse:
    with (folder / "file").open("wb") as sparse:
        sparse.truncate(FILE_BYTES)
    return web.FileResponse(folder / "file")


@pytest.fixture
def umi_pair(tmp_path):
    """Returns the lines that the command printed, or the one that it failed with."""
    (tmp_path / "umi.toml").write_text('data_dir = "."')

    def run(*options):
        ran = umi("pair", "--config", tmp_path / "umi.toml", *options)
        return ran.stderr or ran.stdout.splitlines()

    return run


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
async def browser(tmp_path, clock):
    config = HttpConfig(pairing=True, names=["backpack.example"])
    server = TestServer(build_application(routes, {"folder": tmp_path}, config, tmp_path, clock))
    async with TestClient(server, cookie_jar=CookieJar(unsafe=True)) as client:
        yield client


@pytest.fixture
def pairings(tmp_path):
    return Pairings(tmp_path)


async def ask(browser, **headers):
    response = await browser.get("/api/v1/secret", headers=headers)
    answer = await response.json()
    return answer.get("value") or (response.status, answer["code"])


async def pair(browser, code):
    return (await browser.post("/api/v1/pair", json={"code": code})).status


async def test_a_browser_pairs_once_with_a_code_however_it_is_spaced(browser, pairings, clock):
    assert await ask(browser) == (401, "not_paired")
    code = pairings.new_code(clock.wall_s())
    assert await pair(browser, f" {code[:4]}-{code[4:]} ") == 200
    assert await ask(browser) == 42
    assert await pair(browser, code) == 403


async def test_an_old_or_replaced_code_does_not_pair(browser, pairings, clock):
    replaced = pairings.new_code(clock.wall_s())
    old = pairings.new_code(clock.wall_s() - 601)
    assert [await pair(browser, code) for code in (replaced, old, "")] == [403] * 3


async def test_after_five_wrong_codes_even_the_right_one_must_wait(browser, pairings, clock):
    code = pairings.new_code(clock.wall_s())
    assert [await pair(browser, "1") for _ in range(6)] == [403] * 5 + [429]
    await asyncio.sleep(59)
    assert await pair(browser, code) == 429
    await asyncio.sleep(1)
    assert await pair(browser, code) == 200


async def test_a_token_works_until_it_is_revoked_and_is_not_stored(browser, pairings, tmp_path):
    token = pairings.new_token("robot")
    assert await ask(browser, Authorization=f"Bearer {token}") == 42
    assert await ask(browser, Authorization=f"Bearer {token}x") == (401, "not_paired")
    [file] = (tmp_path / "pairing").iterdir()
    assert token not in file.name + file.read_text()
    pairings.revoke("robot")
    assert await ask(browser, Authorization=f"Bearer {token}") == (401, "not_paired")


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Host": "evil.example"}, (403, "foreign_host")),
        ({"Host": "192.0.2.1:8080"}, (403, "foreign_host")),
        ({"Host": "[broken"}, (403, "foreign_host")),
        ({"Origin": "http://evil.example"}, (403, "foreign_origin")),
        ({"Origin": "null"}, (403, "foreign_origin")),
        ({"Host": "localhost:80", "Origin": "http://localhost:81"}, (403, "foreign_origin")),
        ({"Host": "Backpack.Example:80", "Origin": "http://backpack.example:80"}, 42),
    ],
)
async def test_other_sites_are_refused_even_with_a_token(browser, pairings, headers, expected):
    assert (
        await ask(browser, Authorization=f"Bearer {pairings.new_token('t')}", **headers) == expected
    )


async def test_revoking_closes_its_holders_sockets_and_no_others(browser, pairings, umi_pair):
    gone, staying = [
        await browser.ws_connect("/api/v1/ticks", headers=bearer(pairings.new_token(name)))
        for name in ("gone", "staying")
    ]
    assert umi_pair("--revoke", "gone") == ["Revoked gone."]
    async with asyncio.timeout(0.25):
        while (last := await gone.receive()).type is WSMsgType.TEXT:
            pass
    assert (last.data, last.extra) == (4401, "not_paired")
    assert [await staying.receive_str() for _ in range(30)] == ["tick"] * 30


async def test_a_download_does_not_read_the_disk_on_the_event_loop(browser, pairings, monkeypatch):
    """The switch that sees to this is no public part of aiohttp."""
    monkeypatch.setattr(asyncio.get_running_loop(), "sendfile", sendfile := AsyncMock())
    headers = bearer(pairings.new_token("script")) | {"Range": "bytes=0-9", "Connection": "close"}
    download = await browser.get("/api/v1/file", headers=headers)
    assert (len(await download.read()), sendfile.called) == (10, False)


async def test_revoking_breaks_off_a_download(browser, pairings):
    headers = bearer(pairings.new_token("gone"))
    download = await browser.get("/api/v1/file", headers=headers)
    socket = await browser.ws_connect("/api/v1/ticks", headers=headers)
    pairings.revoke("gone")
    async for _ in socket:  # which ends when the server has noticed
        pass
    with pytest.raises(ClientError):
        await download.read()
    assert download.content.total_bytes < FILE_BYTES / 4


async def test_two_browsers_at_one_address_are_listed_and_revoked_apart(
    browser, pairings, umi_pair, clock
):
    cookies = {}
    for agent in (
        "Mozilla/5.0 (iPad) Safari/604.1",
        "Mozilla/5.0 (Linux; Android) Chrome/1 Safari/5",
    ):
        code = {"code": pairings.new_code(clock.wall_s())}
        paired = await browser.post("/api/v1/pair", json=code, headers={"User-Agent": agent})
        cookies[agent] = paired.headers["Set-Cookie"].partition(";")[0]
        browser.session.cookie_jar.clear()
    ipad, android = cookies.values()
    assert "name one by its id" in umi_pair("--revoke", "browser at 127.0.0.1")
    [line] = [line for line in umi_pair("--list") if "Safari on iPad" in line]
    its_id = line.partition("(")[2][:6]
    told = await browser.get("/api/v1/who", headers={"Cookie": ipad})
    assert await told.text() == f"browser ({its_id}) at 127.0.0.1"
    umi_pair("--revoke", f" {its_id.upper()} ")
    assert await ask(browser, Cookie=ipad) == (401, "not_paired")
    assert await ask(browser, Cookie=android) == 42
    assert ["Chrome on Android" in line for line in umi_pair("--list")] == [True]


async def test_released_pairings_work_and_are_revoked_one_by_one(browser, tmp_path, umi_pair):
    shutil.copytree(RELEASED / "pairing", tmp_path / "pairing")
    tokens = json.loads((RELEASED / "tokens.json").read_text())
    lines = umi_pair("--list")
    assert (len(lines), lines[-1]) == (3, "robot")
    for left in (3, 2, 1):
        assert [await ask(browser, **bearer(token)) for token in tokens].count(42) == left
        umi_pair("--revoke", lines.pop())
    assert umi_pair("--list") == []


async def test_a_ticket_expires_and_is_revoked_with_its_browser(pairings):
    browser = pairings.holder_of(pairings.new_token(BROWSER + "home"))
    late, of_another_boot, used, spare = (pairings.new_ticket(browser, s) for s in (0, 900, 1, 1))
    pairings.drop_old_tickets(now_s=5)
    assert not pairings.redeem_ticket(late, 600.5)
    assert not pairings.redeem_ticket(of_another_boot, 901)
    token = pairings.redeem_ticket(used, 600.5)
    assert pairings.holder_of(token) == browser and not pairings.holder_of(spare)
    browser.file.unlink()  # as the first release revokes
    assert not pairings.holder_of(token) and not pairings.redeem_ticket(spare, 2)


async def test_the_host_check_follows_the_names_that_the_network_gives(tmp_path, clock):
    names = {"pack.local"}
    application = build_application(
        routes, {}, HttpConfig(), tmp_path, clock, host_names=lambda: names
    )
    async with TestClient(TestServer(application)) as browser:
        assert await ask(browser, Host="pack-2.local") == (403, "foreign_host")
        names = {"pack-2.local"}
        assert await ask(browser, Host="Pack-2.local.:8080") == 42
        assert await ask(browser, Host="pack.local") == (403, "foreign_host")


async def test_the_redirect_port_leads_to_the_console_and_may_be_busy(tmp_path, clock, caplog):
    def server():
        return serving(build_application(routes, {}, config, tmp_path, clock), config)

    with reserved_port() as port:
        config = HttpConfig(port=0, redirect_port=port, names=["pack.example"])
        async with server() as url, server() as second, ClientSession() as http:
            for host, leads_to in (("pack.example", "pack.example"), ("evil.example", "127.0.0.1")):
                short = f"http://127.0.0.1:{port}/any"
                answer = await http.get(short, headers={"Host": host}, allow_redirects=False)
                assert answer.headers["Location"] == url.replace("127.0.0.1", leads_to) + "/"
            assert (await http.get(f"{second}/api/v1/secret")).ok
    assert "Browsers must add" in caplog.text


@pytest.mark.skipif(os.geteuid(), reason="only root can act as another user")
async def test_under_sudo_the_files_are_the_daemons_and_in_its_state_folder():
    with TemporaryDirectory() as folder:  # which others can enter, unlike pytest's
        state, config = Path(folder, "state"), Path(folder, "umi.toml")
        state.mkdir()
        state.parent.chmod(0o755)
        os.chown(state, 1234, 5678)
        config.write_text('state_dir = "state"\ndata_dir = "data"')
        for options in ((), ("--token", "robot")):
            assert umi("pair", "--config", config, *options).returncode == 0
        owners = [(file.stat().st_uid, file.stat().st_gid) for file in state.rglob("*")]
        assert (owners, os.geteuid()) == ([(1234, 5678)] * 3, 0)
