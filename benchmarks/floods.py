"""How long the daemon's event loop stalls under heavy requests, during a take on the simulator."""

import asyncio
import json
import sys
import time
from contextlib import suppress
from functools import partial

import aiohttp

from benchmarks.report import Figure, main
from tests.support.process_rig import ProcessRig

SECONDS = 2.5
# Runs `umi` with a task that notes the loop's stalls: when, and for how long.
PROBED = """
import asyncio, sys, time
from umi_daemon.cli import main
notes, sys.argv = open(sys.argv[1], "w", 1), ["umi", *sys.argv[5:]]
async def probe():
    while True:
        wall = time.monotonic()
        await asyncio.sleep(0.002)
        if (now := time.monotonic()) - wall > 0.006:
            print(now, now - wall, file=notes)
async def probed(daemon):
    probing = asyncio.create_task(probe())
    await daemon
run = asyncio.run
asyncio.run = lambda daemon: run(probed(daemon))
main()
"""


def compact(body):
    return json.dumps(body, separators=",:").encode()


def vectors(values):
    return compact({"vectors": [{"stream": "qpos", "values": values}] * 2000})


async def ask(path, body, session):
    async with session.request("POST" if body else "GET", path, data=body) as response:
        await response.read()


async def watch(session):
    async with session.ws_connect("live") as live, session.ws_connect("preview") as preview:
        while True:
            await preview.send_str("")
            await preview.receive_bytes()
            await live.receive()


async def chatter(session):
    async with session.ws_connect("live") as live:
        while True:
            await live.ping()
            await live.send_str("")
            await asyncio.sleep(0)


LOADS = {  # clients, and what each does again and again
    "no load": (0, None),
    "2,000 vectors of 90 nulls": (1, partial(ask, "robot/vectors", vectors([None] * 90))),
    "2,000 vectors of 90 numbers": (4, partial(ask, "robot/vectors", vectors([0.5] * 90))),
    "300,000 empty lists": (1, partial(ask, "projects", compact({"robot": {"x": [[]] * 300_000}}))),
    "19,000 empty lists": (4, partial(ask, "projects", compact({"robot": {"x": [[]] * 19_000}}))),
    "300 viewers": (300, watch),
    "300 clients ask for the status": (300, partial(ask, "status", None)),
    "100 clients list projects": (100, partial(ask, "projects", None)),
    "20 clients fetch openapi.json": (20, partial(ask, "openapi.json", None)),
    "20 clients fetch diagnostics": (20, partial(ask, "diagnostics", None)),
    "8 sockets chatter": (8, chatter),
}


async def stop_under_load(rig, clients, act):
    async def repeat():
        while True:
            try:
                await act(session)
            except (aiohttp.ClientError, ConnectionError, TypeError):
                await asyncio.sleep(0.5)

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(f"{rig.url}/api/v1/", connector=connector) as session:
        tasks = [asyncio.create_task(repeat()) for _ in range(clients)]
        await asyncio.sleep(SECONDS)
        asked_s = time.monotonic()
        # The load may have ended the take, so the answer is not checked.
        await asyncio.to_thread(rig.request, "POST", "/recording/stop")
        stop_s = time.monotonic() - asked_s
        for task in tasks:
            task.cancel()
        with suppress(asyncio.CancelledError):
            await asyncio.gather(*tasks)
    return rig.episodes()[-1], stop_s


def measure(setup):
    notes = setup.scratch / "stalls.txt"
    with ProcessRig(setup.scratch / "rig", serve=False) as rig:
        rig.start_daemon(prefix=[sys.executable, "-c", PROBED, notes])
        rig.new_task()
        for name, load in LOADS.items():
            rig.wait_until_ready()
            rig.post("/recording/start")
            began_s = time.monotonic()
            episode, stop_s = asyncio.run(stop_under_load(rig, *load))
            stalls = [tuple(map(float, line.split())) for line in notes.read_text().splitlines()]
            stall_s = max((stall_s for at_s, stall_s in stalls if at_s >= began_s), default=0)
            yield Figure(f"Longest stall: {name}", stall_s * 1000, "{:.0f} ms", at_most=200)
            yield Figure("Stop answers in", stop_s * 1000, "{:.0f} ms")
            spoilt = episode["state"] != "ready" or bool(episode["flags"])
            yield Figure("Takes flagged or discarded", spoilt, at_most=0)


if __name__ == "__main__":
    main(measure)
