"""The hubs' limits and passing errors, met through their real clients."""

from types import SimpleNamespace

import pytest

from tests.support import hubs
from tests.support.backpack import RAW, SMALL, save_small
from tests.support.destinations import at
from tests.support.episodes import write_episode
from umi_daemon.model.errors import UmiError
from umi_daemon.upload.events import Archivable
from umi_daemon.upload.failures import requested_wait_s
from umi_daemon.upload.location import Location
from umi_daemon.upload.order import Take
from umi_daemon.upload.raw_copies import fetch_recording
from umi_daemon.upload.remote import File
from umi_daemon.upload.transfer import RETRY_WAITS_S, Transfer
from umi_daemon.upload.work import back_up

FILES = [File("videos/0.mp4", b"pictures")]
TINY = SMALL | {"seconds": 0.1}


def transfer(site, **changes):
    return Transfer(site.destination(**changes), "place", site.hub.clock)


@pytest.mark.parametrize(
    ("headers", "words", "wait_s"),
    [
        ({"retry-after": " 3600 "}, "", 3600),
        ({"RateLimit": '"api";r=0;t=55'}, "", 55),
        ({"RateLimit": '"api";r=0;t=55', "Retry-After": "90"}, "", 90),
        ({"RateLimit": '"api";r=0;t=55, "pages";r=10;t=200', "Retry-After": "5"}, "", 55),
        ({"Retry-After": "Fri, 1 May 2026 11:00:00 GMT", "Date": "1 May 2026 10:00 GMT"}, "", 3600),
        ({"RateLimit": '"api";r=9;t=55'}, "You can retry this action in about 22 hours.", 79200),
        ({}, "You can retry this action in 13 minutes.", 780),
        ({"Retry-After": "inf"}, "", None),
        ({"Retry-After": "-5"}, "", None),
    ],
)
def test_the_wait_is_read_from_wherever_the_answer_puts_it(headers, words, wait_s):
    assert requested_wait_s(headers, words) == wait_s


@at("huggingface")
@pytest.mark.parametrize("limit", hubs.LIMITS)
def test_each_limit_that_others_have_used_up_is_waited_out_once(site, limit):
    allowed, window_s = hubs.LIMITS[limit]
    site.hub.used[limit, 0] = allowed
    transfer(site).send(FILES)
    assert transfer(site).read("videos/0.mp4") == b"pictures"
    assert (site.hub.clock.now_s, site.hub.refused) == (window_s + 1, {limit: 1})


@pytest.mark.parametrize(
    ("site", "route", "status"),
    [
        ("huggingface", "preupload", 429),
        ("huggingface", "batch", 503),
        ("huggingface", "put_blob", 429),
        ("modelscope", "tree", 429),
        ("modelscope", "whoami", 429),
        ("modelscope", "commit", 429),
    ],
    indirect=["site"],
)
def test_no_library_does_the_waiting_unseen_and_none_gives_up(site, route, status):
    times = len(RETRY_WAITS_S) + 1
    site.hub.scripted[route] = [({}, status, {"Retry-After": "7200"})] * times
    transfer(site).send(FILES)
    assert site.hub.clock.now_s == times * 7201
    assert site.files("place") == {"videos/0.mp4": b"pictures"}


@at("huggingface")
def test_a_limit_that_names_no_wait_is_asked_ever_less_often(site):
    site.hub.scripted["commit"] = [({}, 429)] * 7
    transfer(site).send(FILES)
    assert site.hub.clock.now_s == 5 + 15 + 60 + 300 + 3 * 900 + 7


@at("huggingface")
async def test_a_raw_upload_makes_few_commits_creates_and_asks_once_and_shows_its_wait(pack, site):
    pack.use(site)
    for _ in range(34):
        pack.save(**TINY)
    site.hub.used["commits", 0] = 127
    shown = []
    pack.while_waiting = lambda: shown.append(pack.runner.newest_first()[0])
    job = await pack.upload(**RAW)
    assert [len(names) for names in site.repo(*job.locations).commits] == [99, 3]
    assert (site.hub.calls["creations"], site.hub.calls["whoami"]) == (1, 1)
    assert {(now.stage, now.episodes) for now in shown} == {("rate_limited", 33)}
    assert [now.resumes_in_s for now in shown] == list(range(hubs.HOUR_S + 1, 0, -1))
    site.hub.calls.clear()
    assert (await pack.archive()).episodes == 34
    assert site.hub.calls.keys() == {"api", "resolvers"}


@at("huggingface")
async def test_a_dataset_is_created_and_asked_about_once_however_it_grows(pack, site):
    pack.use(site)
    for _ in range(2):
        save_small(pack)
        assert (await pack.upload()).episodes == 1
        pack.episodes.delete(pack.save(**TINY).id)
    assert [site.hub.calls[limit] for limit in ("creations", "whoami", "commits")] == [1, 1, 6]


@at("huggingface")
def test_no_commit_has_more_files_than_the_hub_advises(site):
    files = [File(f"meta/{number}.json", b"{}") for number in range(150)]
    transfer(site).send(files)
    transfer(site).rename({file.name: f"old/{file.name}" for file in files[:51]})
    transfer(site).remove([file.name for file in files[51:]])
    assert [len(names) for names in site.repo("place").commits] == [100, 50, 100, 2, 99]


@at("modelscope")
@pytest.mark.parametrize(
    ("route", "status", "code"),
    [
        ("commit", 400, 10030000001),
        ("commit", 409, 10030000001),
        ("commit", 200, 10030000001),
        ("tree", 403, 403),
    ],
)
def test_a_passing_error_of_modelscope_is_tried_again(site, route, status, code):
    sender = transfer(site)
    for name in ("first.json", "second.json"):  # its library treats later listings differently
        site.hub.scripted[route] = [({"Code": code, "Success": False}, status)] * 2
        sender.send([File(name, b"{}")])
        assert name in site.files("place")
    assert site.hub.clock.now_s == 2 * sum(RETRY_WAITS_S[:2])


@at("modelscope")
@pytest.mark.parametrize(
    ("route", "status", "token"),
    [("tree", 403, "wrongSecret"), ("commit", 403, hubs.TOKEN), ("commit", 400, hubs.TOKEN)],
)
def test_a_lasting_error_of_modelscope_fails_at_once(site, route, status, token):
    site.hub.scripted[route] = [({"Code": 1}, status)]
    with pytest.raises(UmiError) as caught:
        transfer(site, token=token).send(FILES)
    assert (caught.value.code, site.hub.clock.now_s) == ("destination_refused", 0)


@pytest.mark.long
@at("huggingface")
def test_five_thousand_episodes_go_through_the_limits(site, tmp_path):
    """With no catalog, whose syncs would take three times as long as all the rest."""
    episodes = [Take(f"e{n}", n, tmp_path / f"episode_{n:06}.mcap", 0.1) for n in range(5000)]
    for number, episode in enumerate(episodes):
        write_episode(episode.file, id=episode.id, number=number, **TINY)
    events = []
    reporter = SimpleNamespace(tell=events.append, progress=lambda *_: None, clock=site.hub.clock)
    back_up(Location(site.destination(), "raw", tmp_path / "place"), episodes, reporter)
    repo, calls, hours = site.repo("place"), site.hub.calls, site.hub.clock.now_s / hubs.HOUR_S
    print(f"{len(repo.commits)} commits, {hours:.2f} h, {calls}, refused: {site.hub.refused}")
    safe = [id for each in events if isinstance(each, Archivable) for id in each.episode_ids]
    assert safe == [episode.id for episode in episodes]
    assert (len(repo.files), len(repo.commits)) == (15_000, 152)
    assert (calls["creations"], calls["whoami"]) == (1, 1)
    assert 1 <= hours < 1.1
    for episode in episodes[::499]:
        back = tmp_path / "back" / episode.file.name
        fetch_recording(transfer(site), episode, back)
        assert back.read_bytes() == episode.file.read_bytes()
