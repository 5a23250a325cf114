"""This machine's transcoding workers. Importing this loads no codec, so they can start first."""

from umi_daemon.processes.workers import Workers

PRELOAD = ("umi_daemon.export.prepare.preparer", "umi_daemon.export.video.transcode")


def transcoding_workers(count: int | None = None) -> Workers:
    return Workers(PRELOAD, count)
