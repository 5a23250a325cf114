"""Feeds the ledger a million events from 200 backpacks, checks its totals and times its page.

The messages are the bytes that MQTT would carry, over a link that loses and repeats some.
"""

import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import date, timedelta
from itertools import islice

from benchmarks.report import Figure, Setup, main
from umi_daemon.catalog.models import Stream
from umi_daemon.fleet.ledger.campaigns import Campaigns, NewCampaign
from umi_daemon.fleet.ledger.ledger import Ledger
from umi_daemon.fleet.ledger.spreadsheet import as_csv
from umi_daemon.fleet.ledger.tallies import HOUR_MS
from umi_daemon.fleet.protocol import EpisodeReport, StatusReport

BACKPACKS = 200
EVENTS_EACH = 5000
CAMPAIGNS = 50
DAYS = 90
BURST = 100
FIRST_DAY = date(2026, 1, 1)
QUERY_LIMIT_MS = 200
DEVICES = [f"pack-{number:03}" for number in range(BACKPACKS)]


def history(device: str, campaigns: list[str]) -> Iterator[EpisodeReport]:
    """Each episode is saved, and most are then reviewed, uploaded, archived or deleted."""
    dice, sequence = random.Random(device), 0
    for number in range(EVENTS_EACH):
        task = dice.randrange(CAMPAIGNS)
        episode = {
            "folder": "f" * 32,
            "stream": "5" * 32,
            "episode_id": f"{dice.getrandbits(128):032x}",
            "project": "Kitchen",
            "task": f"task-{task}",
            "campaign": campaigns[task],
            "number": number,
            "state": "ready",
            "duration_s": dice.randrange(5_000, 60_000) / 1000,
            "flags": ["camera_gap"] * (dice.random() < 0.05),
            "verdict": None,
            "operator": f"operator-{device}-{dice.randrange(2)}",
            "day": FIRST_DAY + timedelta(sequence * DAYS // EVENTS_EACH),
        }
        steps = [
            ("saved", {}),
            ("reviewed", {"verdict": "fail" if dice.random() < 0.1 else "pass"}),
            ("uploaded", {"state": "uploaded"}),
            ("archived", {"state": "archived"}) if dice.random() < 0.8 else ("deleted", {}),
        ]
        for change, news in steps[: dice.randint(1, 4)]:
            episode |= news
            sequence += 1
            yield EpisodeReport(change=change, sequence=sequence, **episode)


class Backpack:
    """Also keeps its own sums, by another route than the ledger's."""

    def __init__(self, device: str, campaigns: list[str], expected: dict[tuple, Counter]) -> None:
        events = list(islice(history(device, campaigns), EVENTS_EACH))
        self.device, self.position = device, 0
        self.payloads = [event.model_dump_json().encode() for event in events]
        for event in {event.episode_id: event for event in events}.values():
            accepted = event.verdict != "fail"
            sums = {
                "recorded": 1,
                "accepted": accepted,
                "ms": accepted * round(event.duration_s * 1000),
                "suspect": bool(event.flags),
            }
            keys = {
                "by_task": f"Kitchen / {event.task}",
                "by_operator": event.operator,
                "by_device": device,
                "by_day": str(event.day),
            }
            for place in keys.items() if event.change != "deleted" else ():
                expected[place].update(sums)

    def burst(self, dice: random.Random) -> list[tuple[str, EpisodeReport | StatusReport]]:
        payloads = self.payloads[self.position : self.position + BURST]
        self.position += len(payloads)
        copies = dice.choices((0, 1, 2), (0.001, 0.989, 0.01), k=len(payloads))
        delivered = [p for p, count in zip(payloads, copies, strict=True) for _ in range(count)]
        stream = Stream(id="5" * 32, folder="f" * 32, baseline=0, sent=self.position)
        status = StatusReport(online=True, state="standby", version="0.1.0", stream=stream)
        reports = [*map(EpisodeReport.model_validate_json, delivered), status]
        return [(self.device, report) for report in reports]


def feed(ledger: Ledger, backpacks: dict[str, Backpack]) -> None:
    dice = random.Random(0)

    def is_settled() -> bool:
        waiting = any(b.waiting_events for b in ledger.backpacks(0, BACKPACKS).items)
        return not waiting and all(b.position == EVENTS_EACH for b in backpacks.values())

    while not is_settled():
        for start in range(0, BACKPACKS, 20):
            reports = [
                r for name in DEVICES[start : start + 20] for r in backpacks[name].burst(dice)
            ]
            for device, resend in ledger.receive(reports, 0).items():
                backpacks[device].position = resend.after


def counted(ledger: Ledger) -> dict[tuple, Counter]:
    return {
        (dimension, t.key): Counter(
            recorded=t.recorded, accepted=t.accepted, ms=round(t.hours * HOUR_MS), suspect=t.suspect
        )
        for dimension, tallies in ledger.totals()
        for t in tallies
    }


def took_ms(query) -> float:
    began_s = time.perf_counter()
    query()
    return (time.perf_counter() - began_s) * 1000


def measure(setup: Setup) -> Iterator[Figure]:
    folder = setup.scratch
    with closing(Ledger(folder)) as ledger:
        campaigns = Campaigns(ledger)
        project = {"name": "Kitchen", "capture_mode": "dual_gripper"}
        assignment = {
            "project": project,
            "instruction": "Go",
            "target_episodes": 10**6,
            "devices": DEVICES,
        }
        ids = [
            campaigns.create(NewCampaign(task=f"task-{n}", **assignment)).id
            for n in range(CAMPAIGNS)
        ]
        expected = defaultdict(Counter)
        backpacks = {device: Backpack(device, ids, expected) for device in DEVICES}

        started_s, events = time.process_time(), BACKPACKS * EVENTS_EACH
        feed(ledger, backpacks)
        yield Figure("Events taken in a CPU second", events / (time.process_time() - started_s))
        totals = counted(ledger)
        wrong = sum(totals.get(group) != expected.get(group) for group in {*totals, *expected})
        yield Figure("Totals that are wrong", wrong, at_most=0)
        event_bytes = statistics.mean(map(len, backpacks[DEVICES[0]].payloads))
        yield Figure("Size of an event", event_bytes, "{:.0f} bytes")
        ledger_mb = (folder / "ledger.sqlite3").stat().st_size / 1e6
        yield Figure("Size of the ledger", ledger_mb, "{:.0f} MB")

        queries = {
            "backpacks": lambda: ledger.backpacks(0, BACKPACKS).model_dump_json(),
            "campaigns": lambda: [campaign.model_dump_json() for campaign in campaigns.every()],
            "totals, all time": lambda: ledger.totals().model_dump_json(),
            "totals, 30 days": lambda: ledger.totals(
                FIRST_DAY + timedelta(DAYS - 30)
            ).model_dump_json(),
        }
        for name, query in queries.items():
            for _ in range(20):
                yield Figure(
                    f"Query of {name}", took_ms(query), "{:.1f} ms", at_most=QUERY_LIMIT_MS
                )
        for _ in range(3):
            yield Figure("CSV download", took_ms(lambda: as_csv(ledger, None)) / 1000, "{:.1f} s")


if __name__ == "__main__":
    main(measure, runs=1)
