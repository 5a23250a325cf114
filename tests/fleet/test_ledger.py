import csv
import io
import json
import random
from contextlib import closing
from datetime import date

import pytest
from pydantic import ValidationError

from tests.support.episodes import ROBOT
from tests.support.fleet import CAMPAIGN, event, status
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.fleet.agent.assignments import follow
from umi_daemon.fleet.ledger.campaigns import CampaignChange, Campaigns, NewCampaign
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.fleet.ledger.spreadsheet import as_csv
from umi_daemon.fleet.ledger.tallies import Tally
from umi_daemon.fleet.protocol import MAX_REQUEST_BYTES, Assignments, Resend, StatusReport
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError


def tell(ledger, *reports, device="pack-1"):
    return ledger.receive([(device, report) for report in reports], now_s=0)


def accepted(ledger):
    return sum(tally.accepted for tally in ledger.totals().by_device)


def test_totals_follow_each_episodes_latest_event(ledger):
    tell(
        ledger, *(event(n + 1, id) for n, id in enumerate("abc")), event(4, "d", state="discarded")
    )
    tell(
        ledger,
        event(5, "a", "archived", state="archived"),
        event(6, "b", "reviewed", verdict="fail"),
        event(7, "c", "deleted"),
        event(8, "e", flags=["pose_jump"], operator="Bo", day="2026-03-02", duration_s=72),
    )
    totals = ledger.totals()
    assert totals.by_task == [
        Tally(key="Kitchen / cups", recorded=3, accepted=2, hours=0.03, suspect=1)
    ]
    assert [(t.key, t.accepted) for t in totals.by_operator] == [("Ana", 1), ("Bo", 1)]
    assert [(t.key, t.hours) for t in totals.by_day] == [("2026-03-01", 0.01), ("2026-03-02", 0.02)]
    assert [t.key for t in ledger.totals(date(2026, 3, 2)).by_operator] == ["Bo"]


def test_a_gap_is_asked_for_unless_it_is_already_being_filled(ledger):
    tell(ledger, event(1, "a"), status(1))
    assert tell(ledger, event(3, "c"), status(3)) == {"pack-1": Resend(stream="first", after=1)}
    assert ledger.backpacks(0, 10).items[0].waiting_events == 2
    assert tell(ledger, event(2, "b"), status(3)) == {}


@pytest.mark.parametrize("seed", range(3))
def test_a_link_that_loses_and_repeats_messages_changes_no_total(ledger, seed):
    dice = random.Random(seed)
    kinds = ("saved", "reviewed", "deleted")
    events = [event(n + 1, f"e{dice.randrange(20)}", dice.choice(kinds)) for n in range(60)]
    position = 0
    while position is not None:
        delivered = [e for e in events[position:] for _ in range(dice.choice([0, 1, 1, 1, 2, 3]))]
        tell(ledger, *delivered, status(60))
        request = tell(ledger, status(60)).get("pack-1")
        position = request.after if request else None
    latest = {e.episode_id: e.change for e in events}
    assert accepted(ledger) == sum(change != "deleted" for change in latest.values())


def test_a_rebuilt_catalog_replaces_what_its_disk_told_before_and_a_new_disk_adds_to_it(ledger):
    tell(ledger, event(1, "a"), event(2, "b"), event(3, "deleted-unheard"), status(3))
    tell(ledger, event(1, "a", "indexed", stream="second"), status(1, "second", baseline=2))
    assert accepted(ledger) == 3
    tell(ledger, event(2, "b", "indexed", stream="second"), status(2, "second", baseline=2))
    assert accepted(ledger) == 2
    tell(ledger, status(0, "third", "new-disk"), event(1, "c", stream="third", folder="new-disk"))
    assert accepted(ledger) == 3


def test_a_backpack_is_offline_after_its_last_will_or_a_long_silence(ledger):
    tell(ledger, status(0, disk_percent=41))
    assert [ledger.backpacks(now_s, 1).items[0].online for now_s in (20, 60)] == [True, False]
    tell(ledger, StatusReport(online=False, state="offline"))
    [backpack] = ledger.backpacks(1, 1).items
    assert (backpack.online, backpack.disk_percent) == (False, 41)


def test_a_second_ledger_on_the_folder_or_a_damaged_one_is_refused(ledger, tmp_path):
    with pytest.raises(ConflictError, match="in use"):
        Ledger(tmp_path / "ledger")
    (tmp_path / "ledger.sqlite3").write_text("not a database" * 100)
    with pytest.raises(ConflictError, match=r"ledger\.sqlite3: file is not a database"):
        Ledger(tmp_path)


def test_a_campaign_is_open_until_its_accepted_episodes_meet_the_target(ledger):
    campaigns = Campaigns(ledger)
    id = campaigns.create(NewCampaign(**CAMPAIGN)).id

    def open_to():
        return [device for device, assigned in campaigns.assignments().items() if assigned.open]

    tell(ledger, event(1, "a", campaign=id), event(2, "elsewhere"))
    assert open_to() == ["pack-1", "pack-2"]
    tell(ledger, event(1, "b", campaign=id), device="pack-2")
    assert open_to() == []
    tell(ledger, event(3, "a", "reviewed", campaign=id, verdict="fail"))
    assert campaigns.change(id, CampaignChange(devices=["pack-2"])).accepted == 1
    assert open_to() == ["pack-2"]
    with pytest.raises(ConflictError, match="already has a campaign"):
        campaigns.create(NewCampaign(**CAMPAIGN))


def test_a_campaign_carries_its_trainer_and_names_none_that_an_older_backpack_would_drop(
    ledger, tmp_path
):
    campaigns, project = Campaigns(ledger), CAMPAIGN["project"]
    for each in (project, project | {"name": "Summer", "trainer": "groot", "robot": "fr3"}):
        campaigns.create(NewCampaign(**CAMPAIGN | {"project": each}))
    sent = campaigns.assignments()["pack-1"].model_dump_json()
    assert json.loads(sent)["open"][0]["project"] == project
    with closing(Catalog.open(tmp_path / "backpack", Clock())) as catalog:
        follow(catalog, Assignments.model_validate_json(sent))
        assert [each.trainer for each in catalog.projects.list().items] == [None, "groot"]
        assert [each.target_arm for each in catalog.projects.list().items] == [None, "FR3"]


def test_the_most_that_can_be_assigned_fits_in_a_message(ledger):
    campaigns = Campaigns(ledger)
    for n in range(21):
        campaigns.create(NewCampaign(**CAMPAIGN | {"task": f"t{n}", "instruction": "\x01" * 4000}))
    assigned = campaigns.assignments()["pack-1"]
    assert len(assigned.open) == 20 and len(assigned.model_dump_json()) < MAX_REQUEST_BYTES


@pytest.mark.parametrize(
    "fields", [{"capture_mode": "robot", "robot": ROBOT}, {"destination": "s3"}]
)
def test_a_campaign_cannot_name_a_camera_or_a_destination(fields):
    with pytest.raises(ValidationError, match=r"project\."):
        NewCampaign(**CAMPAIGN | {"project": CAMPAIGN["project"] | fields})


def test_no_name_becomes_a_formula_in_the_csv(ledger):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1", " =1", "\u200b=1", "\uff1d1"]
    plain = ["李娜", 'Bo "B", jr;=1']
    tell(ledger, *(event(n + 1, f"e{n}", operator=name) for n, name in enumerate(formulas + plain)))
    rows = list(csv.DictReader(io.StringIO(as_csv(ledger, None).decode("utf-8-sig"), newline="")))
    assert {row["operator"] for row in rows} == {*(f"'{name}" for name in formulas), *plain}
    assert {(row["day"], row["accepted"], row["hours"]) for row in rows} == {
        ("2026-03-01", "1", "0.01")
    }
