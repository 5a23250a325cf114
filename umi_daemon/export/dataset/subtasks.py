"""An episode's subtasks, in the column where lerobot looks for them."""

import numpy as np
import pyarrow as pa

from umi_daemon.export.align.table import SUBTASK_INDEX, column
from umi_daemon.export.dataset.contents import DatasetEpisode
from umi_daemon.export.plan.plan import Layout
from umi_daemon.model.settings import Trainer

LANGUAGE = "language_persistent"
LANGUAGE_FEATURE = {"dtype": "language", "shape": [1], "names": None}
SHARED_ROWS = 256  # every row has the whole list, so one block of them is held, and repeated

SAID = pa.struct(
    {
        "role": pa.string(),
        "content": pa.string(),
        "style": pa.string(),
        "timestamp": pa.float32(),
        "camera": pa.string(),
        "tool_calls": pa.list_(pa.string()),
    }
)


def has_subtasks(layout: Layout) -> bool:
    """Marked or not, since lerobot merges only datasets with the same columns."""
    return layout.rows.trainer is Trainer.LEROBOT


def subtask_column(episode: DatasetEpisode, fps: int) -> pa.ChunkedArray:
    said = [
        {"role": "assistant", "content": text, "style": "subtask", "timestamp": rows.start / fps}
        for text, rows in subtask_spans(episode)
    ]
    block = pa.repeat(pa.scalar(said, pa.list_(SAID)), SHARED_ROWS)
    starts = range(0, episode.length, SHARED_ROWS)
    return pa.chunked_array([block[: episode.length - start] for start in starts])


def subtask_spans(episode: DatasetEpisode) -> list[tuple[str, range]]:
    """The text and the rows of each. A take with no mark has none, unless its one part is named."""
    entry, subtasks = episode.entry, episode.entry.facts.subtasks
    if entry.facts.segment is not None:
        return [(entry.instruction, range(episode.length))]
    if len(subtasks) == 1 and not subtasks[0].name.strip():
        return []
    of_row = column(episode.features, SUBTASK_INDEX).astype(np.int64)
    return [
        (subtasks[index].text(entry.instruction, index), range(start, start + count))
        for index, start, count in zip(
            *np.unique(of_row, return_index=True, return_counts=True), strict=True
        )
    ]
