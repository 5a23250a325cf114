"""LeRobot v3.0, with a row file for each episode, and its videos apart or joined."""

import json
from itertools import takewhile

import pyarrow as pa
import pyarrow.parquet as pq

from umi_daemon.deploy.forms.form import video_key
from umi_daemon.export.dataset import lerobot
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.manifest import Entry
from umi_daemon.export.dataset.row_files import write_rows
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.model.progress import Progress

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODES_PATH = "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
EPISODES_PER_TABLE = 100  # so that adding one rewrites only the last table

LAYOUT = {
    "codebase_version": "v3.0",
    "data_path": DATA_PATH,
    "video_path": VIDEO_PATH,
    "data_files_size_in_mb": 100,
    "video_files_size_in_mb": 200,
}

# lerobot reads a task's text from the pandas index. Without this, every prompt is a number.
TASKS_AS_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": n, "field_name": n, "pandas_type": pandas, "numpy_type": numpy, "metadata": None}
        for n, pandas, numpy in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


def rows_name(index: int) -> str:
    return DATA_PATH.format(**_file(index))


def picture_names(entry: Entry, index: int) -> list[str]:
    return [_video_name(slot, index) for slot in entry.videos]


def write(contents: Contents, staging: Staging, progress: Progress) -> None:
    if contents.layout.join_videos:
        from umi_daemon.export.dataset.joining import join_videos  # FFmpeg is slow to load

        names = {slot: _video_name(slot, 0) for slot in contents.layout.cameras}
        join_videos(contents, staging, names, progress)
    for index in range(len(contents.episodes)):
        progress("writing", index, len(contents.episodes))
        write_rows(contents, staging, index, rows_name(index))
        if not contents.layout.join_videos:
            lerobot.add_videos(contents, staging, index, _video_name)
        if (index + 1) % EPISODES_PER_TABLE == 0 or index + 1 == len(contents.episodes):
            _write_episodes(contents, staging, index // EPISODES_PER_TABLE)
    tasks = {"task_index": list(contents.tasks.values()), "task": list(contents.tasks)}
    table = pa.table(tasks, metadata={"pandas": json.dumps(TASKS_AS_PANDAS)})
    pq.write_table(table, staging.path("meta/tasks.parquet"))
    staging.write_json("meta/info.json", LAYOUT | lerobot.info(contents))


def _write_episodes(contents: Contents, staging: Staging, number: int) -> None:
    name, following = (EPISODES_PATH.format(**_file(each)) for each in (number, number + 1))
    indices = range(len(contents.episodes))[number * EPISODES_PER_TABLE :][:EPISODES_PER_TABLE]
    is_full = len(indices) == EPISODES_PER_TABLE and following in staging.earlier  # now, and then
    if is_full and all(map(contents.is_unchanged, indices)):
        staging.keep(name, name)
        return
    # The rows before the first that changes are only copied.
    earlier = pa.table({})
    if content := staging.earlier_content(name):
        earlier = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    same = len(list(takewhile(contents.is_unchanged, indices[:-1][: len(earlier)])))
    table = pa.Table.from_pylist([_entry(contents, index) for index in indices[same:]])
    if same:
        table = pa.concat_tables([earlier[:same].cast(table.schema), table]).combine_chunks()
    pq.write_table(table, staging.path(name))


def _file(number: int) -> dict[str, int]:
    chunk_index, file_index = divmod(number, lerobot.FILES_PER_CHUNK)
    return {"chunk_index": chunk_index, "file_index": file_index}


def _video_name(slot: str, number: int) -> str:
    return VIDEO_PATH.format(video_key=video_key(slot), **_file(number))


def _entry(contents: Contents, index: int) -> dict[str, object]:
    """An episode's row of the episodes table."""
    episode, first_row = contents.episodes[index], contents.places[index].first_row
    entry: dict[str, object] = {
        "episode_index": index,
        "tasks": [episode.entry.instruction],
        "length": episode.length,
        **{f"data/{name}": value for name, value in _file(index).items()},
        "dataset_from_index": first_row,
        "dataset_to_index": first_row + episode.length,
        **lerobot.source_of(episode),
    }
    video_number, first_frame = (0, first_row) if contents.layout.join_videos else (index, 0)
    video = {
        **_file(video_number),
        "from_timestamp": first_frame / contents.layout.fps,
        "to_timestamp": (first_frame + episode.length) / contents.layout.fps,
    }
    for key in map(video_key, contents.layout.cameras):
        entry |= {f"videos/{key}/{name}": value for name, value in video.items()}
    for key, stats in lerobot.episode_stats(contents, index).items():
        entry |= {f"stats/{key}/{name}": value for name, value in stats.items()}
    table = _file(index // EPISODES_PER_TABLE)
    return entry | {f"meta/episodes/{name}": value for name, value in table.items()}
