"""Videos in the browser: how they arrive, and which frames they really show."""

import asyncio
from collections import Counter
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.console import button, card, press, slider, wait_until_played
from tests.support.daemon import Daemon, save_episode
from tests.support.episodes import (
    MEASURED,
    NUMBER_BITS,
    ROBOT,
    draw,
    drop,
    make_header,
    write_episode,
)
from tests.support.pools import ThreadPool
from tests.support.waiting import wait_for
from umi_daemon.playback.playback import Playback
from umi_daemon.web.routes import playback as routes

LONG_S = 20
CAMERAS = 8  # more than a browser has connections
# The number that each video's picture spells, once it has one.
FRAMES_SHOWN = f"""videos => videos.map(video => {{
    if (video.seeking || video.readyState < 2) return null;
    const canvas = new OffscreenCanvas({NUMBER_BITS} * 8, 4).getContext("2d");
    canvas.drawImage(video, 0, 0, {NUMBER_BITS} * 8, 4);
    const isSet = bit => canvas.getImageData(bit * 8 + 4, 0, 1, 1).data[0] > 128;
    return [...Array({NUMBER_BITS}).keys()].reduce((sum, bit) => sum | isSet(bit) << bit, 0);
}})"""


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as daemon:
        data_folder, gap = daemon.data_folder, [drop("left_wrist", 0.6, 1.0)]
        takes = {
            "full": {"mode": "dual_gripper_stereo", "seconds": 1.5, "marks": [0.5], "faults": gap},
            "headless": {"seconds": 0.4, "cameras": MEASURED, "faults": [drop("head")]},
            "robot": {"mode": "robot"},
        }
        task = f"{daemon.url}/#/projects/{daemon.project_id}/{daemon.task_id}"
        urls = {name: f"{task}/{save_episode(data_folder, **t).id}" for name, t in takes.items()}
        urls["undecodable"] = f"{task}/{data_folder.save().id}"
        daemon.start_daemon()
        yield SimpleNamespace(daemon=daemon, **urls)


@cache
def noisy_jpeg(number):
    """Noise does not compress, so a short take has videos of several megabytes."""
    image = draw(number, (160, 120))
    image[60:] = np.random.default_rng(number).integers(256, size=(60, 160))
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))[1].tobytes()


@pytest.fixture(scope="module")
def long_take(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), new_pool=ThreadPool) as daemon:
        camera = ROBOT["cameras"]["cam_high"]
        cameras = {f"c{n}": camera | {"source": f"{camera['source']}{n}"} for n in range(CAMERAS)}
        settings = {"robot": ROBOT | {"cameras": cameras}}
        header = make_header("robot", settings=settings, task_id=daemon.task_id)
        path = daemon.data_folder.episodes.next_file(daemon.task_id)[1]
        write_episode(path, seconds=LONG_S, header=header, picture=lambda n, *_: noisy_jpeg(n))
        daemon.data_folder.episodes.add(path)
        daemon.start_daemon()
        daemon.get(f"/episodes/{header.id}/timeline")
        yield SimpleNamespace(
            task=f"{daemon.url}/#/projects/{daemon.project_id}/{daemon.task_id}",
            id=header.id,
            loop=daemon.loop,
            size_bytes=sum(f.stat().st_size for f in daemon.data_dir.glob("prepared/*/*.mp4")),
        )


def position(page):
    return int(slider(page, "Timeline").get_attribute("aria-valuenow"))


def expect_pictures(page, frame):
    expect(slider(page, "Timeline")).to_have_attribute("aria-valuenow", str(frame))
    wait_for(lambda: set(page.locator("video").evaluate_all(FRAMES_SHOWN)) == {frame})


@pytest.mark.long
@pytest.mark.parametrize("browser_name", ["chromium", "firefox"])
def test_a_long_take_starts_from_its_first_bytes_and_shows_exact_frames(
    long_take, open_console, monkeypatch
):
    def counted(*arguments):
        answer = piece(*arguments)
        sent.append(len(answer.body))
        return answer

    async def slow_after_the_first(playback, episode_id, slot, version):
        """A browser reads ahead as fast as it can, so the count needs a network that stops."""
        asked[slot] += 1
        if asked[slot] > 1:
            await flowing.wait()
        return await video(playback, episode_id, slot, version)

    sent, piece = [], routes._piece
    asked, flowing, video = Counter(), asyncio.Event(), Playback.video
    monkeypatch.setattr(routes, "_piece", counted)
    monkeypatch.setattr(Playback, "video", slow_after_the_first)
    page = open_console(f"{long_take.task}/{long_take.id}", videos=True, real_clock=True)
    expect(page.locator("video")).to_have_count(CAMERAS)
    wait_for(lambda: None not in page.locator("video").evaluate_all(FRAMES_SHOWN))
    assert sum(sent) == CAMERAS * routes.PIECE_BYTES < long_take.size_bytes / 10

    long_take.loop.call_soon_threadsafe(flowing.set)
    wait_for(lambda: position(page) > 60)  # which is beyond each video's first piece
    page.keyboard.press("Space")
    expect(button(page, "Play")).to_be_visible()
    expect_pictures(page, position(page))
    page.keyboard.press("End")
    expect_pictures(page, last := LONG_S * 30 - 1)
    page.keyboard.press("Shift+ArrowLeft")
    for _ in range(4):
        button(page, "One frame back").click()
    expect_pictures(page, last - 34)
    for frame in (last - 33, last - 32):  # the second begins a group of pictures
        page.keyboard.press("ArrowRight")
        expect_pictures(page, frame)
    page.keyboard.press("Space")
    expect_pictures(page, last)


@pytest.mark.long
def test_the_cameras_wait_for_one_whose_video_is_late(long_take, open_console):
    def first_piece_only(route):
        late = holding and route.request.headers["range"] != "bytes=0-"
        held.append(route) if late else route.continue_()

    held, holding = [], True
    page = open_console(long_take.task, videos=True, real_clock=True)
    page.route("**/videos/c3?*", first_piece_only)
    page.evaluate(f"location.hash += '/{long_take.id}'")
    late, videos = page.locator("[data-slot=c3]"), page.locator("video")
    wait_for(
        lambda: (
            videos.evaluate_all("all => all.filter(v => v.paused && v.played.length).length") == 7
        )
    )
    expect(late.get_by_text("Loading…")).to_be_visible()
    times_s = videos.evaluate_all("all => all.map(video => video.currentTime)")
    assert max(times_s) - min(times_s) < 1
    stalled_at, holding = position(page), False
    for route in held:
        route.continue_()
    wait_for(lambda: position(page) > stalled_at + 20)


def test_a_video_that_did_not_load_is_tried_again_by_a_tap(stocked, open_console):
    page = open_console(stocked.robot.rpartition("/")[0], videos=True)
    page.route("**/videos/cam_high?*", lambda route: route.abort())
    page.goto(stocked.robot)
    failed = page.get_by_text("The video did not load. Tap to try again.")
    expect(failed).to_be_visible()
    page.keyboard.press("End")
    page.unroute("**/videos/cam_high?*")
    failed.click()
    expect_pictures(page, 32)


@pytest.mark.long
def test_eight_cameras_play_in_step_and_the_timeline_shows_marks_and_flags(stocked, open_console):
    page = open_console(stocked.full, previews=True, view_3d=True, videos=True)
    track, videos = slider(page, "Timeline"), page.locator("video")

    def expect_frame(frame):
        expect(track).to_have_attribute("aria-valuenow", str(frame))
        times = "all => all.map(v => v.seeking ? null : Math.floor(v.currentTime * 30))"
        wait_for(lambda: videos.evaluate_all(times) == [frame] * 8)

    last = int(track.get_attribute("aria-valuemax"))
    expect_frame(last)  # it plays through by itself
    whole = track.bounding_box()
    track.click(position={"x": whole["width"] * 24 / last, "y": 20})
    expect_frame(24)
    expect(page.locator(".fate")).to_have_text("This frame is cut: No good frame · Left fisheye")

    def start_s(span):
        return (span.bounding_box()["x"] - whole["x"]) / whole["width"] * last / 30

    assert start_s(track.locator(".subtask").nth(1)) == pytest.approx(0.5, abs=0.07)
    assert start_s(track.locator(".flagged").first) == pytest.approx(0.6, abs=0.07)
    expect(card(page, "Flags")).to_contain_text("Camera gap · Left fisheye")
    expect(page.get_by_role("figure", name="Speed (m/s)")).to_be_visible()
    press(page, "Live cameras")
    silent = card(page, "Live cameras").locator(".feed[data-state=silent]")
    stocked.daemon.wait_for(lambda: silent.count() == 2)
    press(page, "中文")
    assert "_" not in page.locator(".playback").inner_text()


def test_a_take_with_no_head_pose_shows_its_hands_and_says_why_it_is_cut(stocked, open_console):
    page = open_console(stocked.headless, view_3d=True)
    expect(page.locator(".poses canvas")).to_be_visible()
    expect(page.get_by_role("figure", name="Speed (m/s)")).to_contain_text("Left")
    expect(card(page, "Used")).to_contain_text("Not tracked · Head")
    expect(card(page, "Used")).to_contain_text("An export for a trainer does not")


def test_a_take_that_cannot_be_played_says_why_and_can_still_be_edited(stocked, open_console):
    page = open_console(stocked.undecodable)
    alert = page.locator(".stage").get_by_role("alert")
    expect(alert).to_contain_text("This episode cannot be played: no frame of")
    assert "_" not in alert.inner_text()
    press(page, "Fail")
    expect(page.locator(".heading")).to_contain_text("Failed review")
    press(page, "Undo")
    expect(page.locator(".heading")).not_to_contain_text("Failed review")


def test_a_robots_episode_plots_its_joints_and_is_judged_by_key(stocked, open_console):
    page = open_console(stocked.robot)
    wait_until_played(page)
    expect(page.get_by_role("figure", name="Joint positions · left")).to_contain_text("shoulder")
    page.keyboard.press("p")
    expect(page.locator(".heading")).to_contain_text("Passed")
    press(page, "Clear the verdict")
    expect(page.locator(".heading")).not_to_contain_text("Passed")
