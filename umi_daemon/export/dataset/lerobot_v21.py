"""LeRobot v2.1, with each episode's quality, review and score in `meta/episodes.jsonl`."""

import json
import math
from collections.abc import Callable

from umi_daemon.deploy.forms.form import video_key
from umi_daemon.export.dataset import lerobot
from umi_daemon.export.dataset.contents import Contents, DatasetEpisode
from umi_daemon.export.dataset.manifest import Entry
from umi_daemon.export.dataset.row_files import write_rows
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.subtasks import subtask_spans
from umi_daemon.model.progress import Progress
from umi_daemon.model.settings import Trainer

DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
VIDEO_PATH = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"

LAYOUT = {"codebase_version": "v2.1", "data_path": DATA_PATH, "video_path": VIDEO_PATH}
EPISODES, EPISODE_STATS = "meta/episodes.jsonl", "meta/episodes_stats.jsonl"
STAT_NAMES = ("min", "max", "mean", "std", "count")


def rows_name(index: int) -> str:
    return DATA_PATH.format(**_file(index))


def picture_names(entry: Entry, index: int) -> list[str]:
    return [_video_name(slot, index) for slot in entry.videos]


def write(contents: Contents, staging: Staging, progress: Progress) -> None:
    count = len(contents.episodes)
    for index in range(count):
        progress("writing", index, count)
        write_rows(contents, staging, index, rows_name(index))
        lerobot.add_videos(contents, staging, index, _video_name)
    tasks = ({"task_index": index, "task": task} for task, index in contents.tasks.items())
    staging.path("meta/tasks.jsonl").write_bytes(b"".join(map(_line, tasks)))
    _write_episodes(contents, staging, EPISODES, _episode)
    _write_episodes(contents, staging, EPISODE_STATS, _stats)
    totals = {
        "total_videos": count * len(contents.layout.cameras),
        "total_chunks": math.ceil(count / lerobot.FILES_PER_CHUNK),
    }
    staging.write_json("meta/info.json", LAYOUT | totals | lerobot.info(contents))


def _file(index: int) -> dict[str, int]:
    return {"episode_chunk": index // lerobot.FILES_PER_CHUNK, "episode_index": index}


def _video_name(slot: str, index: int) -> str:
    return VIDEO_PATH.format(video_key=video_key(slot), **_file(index))


def _episode(contents: Contents, index: int) -> dict[str, object]:
    episode = contents.episodes[index]
    facts, for_groot = episode.entry.facts, contents.layout.rows.trainer is Trainer.GROOT
    return {
        "episode_index": index,
        "tasks": [episode.entry.instruction],
        "length": episode.length,
        "quality": "red" if facts.flags else "green",
        "quality_issues": [
            {"severity": "red", "code": flag.code, "detail": flag.detail} for flag in facts.flags
        ],
        "invalid_frames": episode.invalid_frames,
        "measured_fps": min(facts.camera_fps.values(), default=None),
        **facts.model_dump(mode="json", include={"camera_fps", "review", "tags", "trial", "score"}),
        **lerobot.source_of(episode),
        **({"sub_tasks": _subtasks(episode)} if for_groot else {}),
    }


def _subtasks(episode: DatasetEpisode) -> list[dict[str, object]]:
    """They cover every row, since GR00T would learn any other with no instruction at all."""
    spans = subtask_spans(episode) or [(episode.entry.instruction, range(episode.length))]
    return [{"start": rows.start, "end": rows.stop, "text": text} for text, rows in spans]


def _stats(contents: Contents, index: int) -> dict[str, object]:
    by_key = lerobot.episode_stats(contents, index)
    stats = {key: {name: each[name] for name in STAT_NAMES} for key, each in by_key.items()}
    return {"episode_index": index, "stats": stats}


def _write_episodes(
    contents: Contents, staging: Staging, name: str, describe: Callable[[Contents, int], object]
) -> None:
    """The format has one file for all. The line of an unchanged episode is only copied."""
    earlier = staging.earlier_content(name).splitlines(keepends=True)
    with staging.path(name).open("wb") as file:
        for index in range(len(contents.episodes)):
            is_there = index < len(earlier) and contents.is_unchanged(index)
            file.write(earlier[index] if is_there else _line(describe(contents, index)))


def _line(value: object) -> bytes:
    return json.dumps(value, allow_nan=False).encode("ascii") + b"\n"
