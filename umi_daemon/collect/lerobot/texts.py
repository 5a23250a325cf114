"""The task of each of an episode's rows."""

import itertools
from typing import Any

import pyarrow.parquet as pq

from umi_daemon.catalog.models import MAX_SUBTASKS
from umi_daemon.client.connection import Json
from umi_daemon.collect.lerobot.dataset import Dataset
from umi_daemon.collect.lerobot.files import UnusableError, json_lines, reading
from umi_daemon.collect.lerobot.names import as_text, quoted
from umi_daemon.collect.lerobot.rows import Rows

LONGEST_TEXT = 4000
NO_TEXT = "Replay"


def read_texts(dataset: Dataset, entry: Json, rows: Rows, notes: list[str]) -> list[str]:
    """As a project can hold them, and so never empty."""
    given = _given(dataset, entry, rows, notes)
    kept = {text: as_text(text, LONGEST_TEXT) or NO_TEXT for text in given}
    for text, ours in kept.items():
        if not text.strip():
            notes.append(f"the task's text is empty, so it becomes {ours!r}")
        elif len(text.strip()) > LONGEST_TEXT:
            notes.append(f"the task's text is cut from {len(text)} characters to {len(ours)}")
        elif text != ours:
            notes.append(f"the task's text {text!r} becomes {ours!r}")
    texts = [kept[text] for text in given]
    if len(runs := runs_of(texts)) > 1:
        fate = (
            f"They become its {len(runs)} subtasks, which an export with --segments keeps"
            if len(runs) <= MAX_SUBTASKS
            else f"They change too often for its {MAX_SUBTASKS} subtasks, and are left out"
        )
        notes.append(
            f"the episode has several tasks, but a take has one instruction: {texts[0]!r}. "
            f"{fate}: {quoted(dict.fromkeys(texts))}"
        )
    listed = entry.get("tasks") if isinstance(entry.get("tasks"), list) else []
    if unused := [text for text in map(_text, listed or ()) if text and text not in kept]:
        notes.append(f"left out, as they are the task of no row: {quoted(unused)}")
    return texts


def runs_of(texts: list[str]) -> list[tuple[str, int]]:
    """Each stretch of rows with one text, and the row before which it ends."""
    runs = itertools.groupby(enumerate(texts, 1), key=lambda numbered: numbered[1])
    return [(text, list(rows)[-1][0]) for text, rows in runs]


def _given(dataset: Dataset, entry: Json, rows: Rows, notes: list[str]) -> list[str]:
    if "task_index" not in rows.types:
        listed = entry.get("tasks") or [""]
        return [_text(listed[0] if isinstance(listed, list) else listed)] * rows.length
    path = dataset.root / ("meta/tasks.parquet" if dataset.is_v3 else "meta/tasks.jsonl")
    with reading(rows.path):
        indices = [int(index) for index in rows.scalars("task_index")]
    with reading(path):
        if dataset.is_v3:
            tasks = _tasks_by_place(pq.read_table(path), indices, notes)
        else:
            tasks = {line["task_index"]: line["task"] for line in json_lines(path)}
    if unknown := sorted(set(indices) - set(tasks)):
        raise UnusableError(path, f"has no task {unknown[0]}, which the episode's rows name")
    return [_text(tasks[index]) for index in indices]


def _tasks_by_place(table: Any, used: list[int], notes: list[str]) -> dict[int, Any]:
    """lerobot takes a task by its place in the table, and its text from the pandas index."""
    index_columns = (table.schema.pandas_metadata or {}).get("index_columns", [])
    keys = (*index_columns, "task", "__index_level_0__")
    key = next((key for key in keys if key in table.column_names and key != "task_index"), "task")
    texts = table[key].to_pylist()
    by_place = dict(enumerate(texts))
    numbers = table["task_index"].to_pylist() if "task_index" in table.column_names else by_place
    by_number = dict(zip(numbers, texts, strict=True))
    if not by_place.keys() >= set(used):
        return by_number
    for index in sorted(set(used)):
        if by_number.get(index, by_place[index]) != by_place[index]:
            notes.append(
                f"the tasks are listed out of order, so task {index} is {by_place[index]!r} "
                f"as lerobot reads it, and not {by_number[index]!r}"
            )
    return by_place


def _text(task: object) -> str:
    return "" if task is None else str(task)
