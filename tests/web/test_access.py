import time

import pytest
from aiohttp import CookieJar
from aiohttp.test_utils import TestClient, TestServer

from umi_daemon.model.base import Model
from umi_daemon.model.config import HttpConfig
from umi_daemon.web.api import Routes
from umi_daemon.web.pairing import Pairings
from umi_daemon.web.server import build_application

routes = Routes()


class Secret(Model):
    value: int


@routes.get("/secret")
async def secret() -> Secret:
    return Secret(value=42)


@pytest.fixture
async def browser(tmp_path):
    config = HttpConfig(pairing=True, names=["backpack.example"])
    server = TestServer(build_application(routes, None, config, tmp_path))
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


async def test_a_browser_pairs_once_with_a_code_however_it_is_spaced(browser, pairings):
    assert await ask(browser) == (401, "not_paired")
    code = pairings.new_code(time.time())
    assert await pair(browser, f" {code[:4]}-{code[4:]} ") == 200
    assert await ask(browser) == 42
    assert await pair(browser, code) == 403


async def test_an_old_or_replaced_code_does_not_pair(browser, pairings):
    replaced = pairings.new_code(time.time())
    old = pairings.new_code(time.time() - 601)
    assert [await pair(browser, code) for code in (replaced, old, "")] == [403] * 3


async def test_after_five_wrong_codes_even_the_right_one_must_wait(browser, pairings):
    code = pairings.new_code(time.time())
    assert [await pair(browser, "1") for _ in range(6)] == [403] * 5 + [429]
    assert await pair(browser, code) == 429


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
