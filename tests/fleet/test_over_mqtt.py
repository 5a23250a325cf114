"""Agents and the coordinator, with real catalogs, through a real broker."""

import asyncio
import json
from contextlib import asynccontextmanager, closing, suppress

import aiomqtt
import pytest
import trustme

from tests.support.data_folder import COPY, DataFolder, contents
from tests.support.fleet import CAMPAIGN, event
from tests.support.waiting import PATIENCE_S, until
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.fleet.agent import agent
from umi_daemon.fleet.agent.agent import Agent
from umi_daemon.fleet.broker import Broker
from umi_daemon.fleet.ledger import coordinator
from umi_daemon.fleet.ledger.campaigns import CampaignChange, Campaigns, NewCampaign
from umi_daemon.fleet.ledger.coordinator import Coordinator
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.fleet.protocol import Condition
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import MqttConfig
from umi_daemon.model.episode import Review
from umi_daemon.model.errors import InvalidInputError


@pytest.fixture(autouse=True)
def short_intervals(monkeypatch):
    monkeypatch.setattr(agent, "TICK_S", 0.05)
    monkeypatch.setattr(agent, "HEARTBEAT_S", 0.5)
    monkeypatch.setattr(coordinator, "ASSIGNING_S", 0.05)


@pytest.fixture
def folders(tmp_path):
    folders = {name: DataFolder(tmp_path / name) for name in ("pack-1", "pack-2")}
    yield folders
    for data_folder in folders.values():
        data_folder.catalog.close()


@asynccontextmanager
async def running(coroutine):
    task = asyncio.create_task(coroutine)
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def reporting(broker, folders, name="pack-1", **settings):
    config = MqttConfig(**broker.settings(name, **settings))
    return running(
        Agent(
            config, name, folders[name].catalog, lambda: Condition(state="standby"), Clock()
        ).run()
    )


def coordinating(broker, ledger):
    return running(Coordinator(MqttConfig(**broker.settings("ledger")), ledger, Clock()).run())


def accepted(ledger):
    return sum(tally.accepted for tally in ledger.totals().by_device)


async def hear(client):
    async with asyncio.timeout(PATIENCE_S):
        return await anext(client.messages)


async def test_each_change_is_published_once_even_across_a_restart(broker, folders):
    data_folder = folders["pack-1"]
    async with broker.client("ledger") as client:
        await client.subscribe("umi/pack-1/episodes", qos=1)
        async with reporting(broker, folders):
            id = data_folder.save(operator="李娜").id
            data_folder.episodes.change(id, EpisodeChange(review=Review(verdict="pass")))
            await until(lambda: data_folder.catalog.outbox.stream().sent == 2)
        data_folder.episodes.add_copy(id, COPY)
        data_folder.episodes.archive(id, confirmed=False)
        data_folder.episodes.delete(id)
        data_folder.reopen()
        async with reporting(broker, folders):
            events = [json.loads((await hear(client)).payload) for _ in range(5)]
        assert [e["change"] for e in events] == [
            "saved",
            "reviewed",
            "uploaded",
            "archived",
            "deleted",
        ]
        assert {(e["episode_id"], e["operator"]) for e in events} == {(id, "李娜")}

        await client.subscribe("umi/pack-1/status")
        last = await hear(client)
        assert last.retain and json.loads(last.payload)["online"] is False


async def test_a_ledger_that_was_down_or_lost_catches_up(broker, folders, ledger, tmp_path):
    data_folder = folders["pack-1"]
    data_folder.pretend(250)
    expected = sum(
        e.state != "discarded" and not (e.review and e.review.verdict == "fail")
        for e in data_folder.episodes.all(data_folder.task.id)
    )
    async with reporting(broker, folders):
        await until(lambda: data_folder.catalog.outbox.stream().sent == 250)
        async with coordinating(broker, ledger):
            await until(lambda: accepted(ledger) == expected)
        with closing(Ledger(tmp_path / "fresh")) as fresh:
            async with coordinating(broker, fresh):
                await until(lambda: fresh.totals() == ledger.totals())


async def test_changes_in_an_outbox_that_was_lost_still_reach_the_ledger(broker, folders, ledger):
    data_folder = folders["pack-1"]
    _, doomed = data_folder.save(operator="Ana"), data_folder.save(operator="Bo")
    async with coordinating(broker, ledger):
        async with reporting(broker, folders):
            await until(lambda: accepted(ledger) == 2)
        data_folder.episodes.delete(doomed.id)
        data_folder.save(operator="Cy")
        data_folder.reopen(rebuild=True)
        async with reporting(broker, folders):
            await until(
                lambda: (
                    {t.key: t.accepted for t in ledger.totals().by_operator} == {"Ana": 1, "Cy": 1}
                )
            )


async def test_backpacks_share_a_target_and_hear_of_it_when_they_return(broker, folders, ledger):
    campaigns = Campaigns(ledger)
    id = campaigns.create(NewCampaign(**CAMPAIGN)).id

    def task(name):
        return folders[name].catalog.tasks.shared().get(id)

    async with coordinating(broker, ledger), reporting(broker, folders, accept_assignments=True):
        folders["pack-1"].save(await until(lambda: task("pack-1")))
        async with reporting(broker, folders, "pack-2", accept_assignments=True):
            assigned = await until(lambda: task("pack-2"))
        assert (assigned.instruction, assigned.target_reached) == (CAMPAIGN["instruction"], False)

        folders["pack-2"].save(assigned)
        async with reporting(broker, folders, "pack-2", accept_assignments=True):
            await until(lambda: task("pack-1").target_reached and task("pack-2").target_reached)
        campaigns.change(id, CampaignChange(target_episodes=3))
        await until(lambda: not task("pack-1").target_reached)
    folders["pack-2"].reopen(rebuild=True)
    assert task("pack-2").target_reached


async def test_assignments_are_ignored_until_they_are_accepted(broker, folders, ledger):
    Campaigns(ledger).create(NewCampaign(**CAMPAIGN))
    async with (
        reporting(broker, folders, "pack-1"),
        coordinating(broker, ledger),
        reporting(broker, folders, "pack-2", accept_assignments=True),
    ):
        await until(folders["pack-2"].catalog.tasks.shared)
        folders["pack-1"].save()
        await until(lambda: accepted(ledger) == 1)
    assert folders["pack-1"].catalog.tasks.shared() == {}


async def test_malformed_and_oversized_messages_are_logged_and_dropped(
    broker, folders, ledger, caplog
):
    junk = [b"\xff\xfe", b"[" * 9000, b'{"open": [{"id": "../x"}], "after": -1}', b" " * 550_000]
    folders["pack-1"].save()
    before = contents(folders["pack-1"].catalog)
    async with (
        coordinating(broker, ledger),
        reporting(broker, folders, accept_assignments=True),
        broker.client("ledger") as lead,
        broker.client("pack-2") as pack,
    ):
        await until(lambda: accepted(ledger) == 1)
        for payload in junk:
            for client, topic in (
                (lead, "pack-1/assignments"),
                (lead, "pack-1/resend"),
                (pack, "pack-2/status"),
                (pack, "pack-2/episodes"),
            ):
                await client.publish(f"umi/{topic}", payload, qos=1)
        await until(lambda: caplog.text.count("Dropped a message") == 16)
        assert contents(folders["pack-1"].catalog) == before
        assert [backpack.id for backpack in ledger.backpacks(0, 9).items] == ["pack-1"]
        folders["pack-1"].save()
        await until(lambda: accepted(ledger) == 2)


async def test_the_access_rules_keep_each_backpack_to_its_own_topics(broker):
    report = event(1, "a").model_dump_json()
    async with (
        broker.client("ledger") as lead,
        broker.client("pack-1") as one,
        broker.client("pack-2") as two,
    ):
        for client in (lead, one, two):
            await client.subscribe("#", qos=1)
        for topic in (
            "pack-2/episodes",
            "pack-2/status",
            "pack-2/assignments",
            "pack-1/assignments",
        ):
            await one.publish(f"umi/{topic}", report, qos=1)
        await lead.publish("umi/pack-2/episodes", report, qos=1)
        await one.publish("umi/pack-1/episodes", report, qos=1)
        await lead.publish("umi/pack-1/resend", "{}", qos=1)
        await lead.publish("umi/pack-2/resend", "{}", qos=1)
        first_heard = [(await hear(client)).topic.value for client in (lead, one, two)]
    assert first_heard == ["umi/pack-1/episodes", "umi/pack-1/resend", "umi/pack-2/resend"]
    with pytest.raises(aiomqtt.MqttError, match="Not authorized"):
        async with broker.client(None):
            pass


async def test_a_backpack_whose_topics_are_refused_says_so_and_keeps_its_events(broker, folders):
    data_folder = folders["pack-2"]
    data_folder.save()
    config = MqttConfig(**broker.settings("pack-1"))
    misnamed = Agent(
        config, "pack-2", data_folder.catalog, lambda: Condition(state="standby"), Clock()
    )
    assert misnamed.warnings() == []
    async with running(misnamed.run()):
        await until(misnamed.warnings)
    (warning,) = misnamed.warnings()
    assert warning.code == "fleet_refused"
    assert "the user “pack-1” for the device “pack-2”" in warning.message
    assert data_folder.catalog.outbox.stream().sent == 0


async def test_a_ledger_with_a_backpacks_account_does_not_look_connected(broker, ledger):
    misnamed = Coordinator(MqttConfig(**broker.settings("pack-1")), ledger, Clock())
    async with running(misnamed.run()):
        await until(lambda: misnamed.broker.refuses)
    assert "the ledger's must be ledger" in misnamed.broker.problem


@pytest.mark.parametrize("wrong", ["password", "ca_file"])
async def test_a_wrong_password_or_an_untrusted_broker_is_named(broker, tmp_path, wrong):
    trustme.CA().cert_pem.write_to_path(stranger := tmp_path / "stranger.crt")
    link = Broker(MqttConfig(**broker.settings("pack-1", **{wrong: str(stranger)})), 1)
    cause = {"password": "Not authorized", "ca_file": "certificate verify failed"}[wrong]
    async with running(link.stay_connected(lambda client: pytest.fail("connected"))):
        await until(lambda: cause in link.problem)
    assert link.refuses == (wrong == "password")


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"tls": True, "ca_file": "missing.crt"}, "ca_file"),
        ({"tls": True, "cert_file": __file__}, "cert_file"),
        ({"ca_file": "ca.crt"}, "tls"),
        ({"password": "secret"}, "password"),
        ({"host": "broker.example", "username": "pack-1", "password": "secret"}, "tls"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_key(settings, key):
    with pytest.raises(InvalidInputError, match=f"mqtt.{key}"):
        Broker(MqttConfig(**{"host": "127.0.0.1"} | settings), 1)
