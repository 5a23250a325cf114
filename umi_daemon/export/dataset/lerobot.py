"""What both versions of the LeRobot format share: the description, videos and statistics."""

from collections.abc import Callable, Mapping
from importlib.metadata import version

from umi_daemon.deploy.forms.form import video_key
from umi_daemon.export.align.table import Feature
from umi_daemon.export.dataset.contents import Contents, DatasetEpisode, Place
from umi_daemon.export.dataset.description import description_of, embed
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.statistics import Histogram, Stats, camera_stats, feature_stats
from umi_daemon.export.dataset.subtasks import LANGUAGE, LANGUAGE_FEATURE, has_subtasks
from umi_daemon.export.plan.plan import Layout, Picture

FILES_PER_CHUNK = 1000
TOLERANCE_S = 1e-4  # within which lerobot wants each frame of its time, compared in float32
EPISODES_FLAG = "--dataset.episodes="
MOST_SPELT_OUT = 200  # episodes in a command. The shell counts out a longer list

ListedStats = dict[str, dict[str, object]]


def info(contents: Contents) -> dict[str, object]:
    """`meta/info.json`, but for the version and its paths."""
    features: dict[str, object] = {feature.key: _describe(feature) for feature in contents.table(0)}
    layout = contents.layout
    videos = {video_key(slot): _describe_video(p, layout) for slot, p in layout.cameras.items()}
    features |= ({LANGUAGE: LANGUAGE_FEATURE} if has_subtasks(layout) else {}) | videos
    if description := description_of(contents):
        embed(description, features)
    handheld = {"headset_mount": contents.mount, "tcp_frame_convention": layout.rows.tcp_frame}
    return {
        "robot_type": layout.robot_type,
        "fps": layout.fps,
        "total_episodes": len(contents.episodes),
        "total_frames": contents.frames,
        "total_tasks": len(contents.tasks),
        "chunks_size": FILES_PER_CHUNK,
        "splits": splits(contents),
        "collection_stack": f"umi-daemon {version('umi-daemon')}",
        **(handheld if layout.handheld else {"action_source": layout.actions}),
        "features": features,
    }


def splits(contents: Contents) -> dict[str, str]:
    """Ranges of episodes, under the names that lerobot's own tools give them."""
    trained, count = contents.trained, len(contents.episodes)
    return {"train": f"0:{trained}"} | ({"val": f"{trained}:{count}"} if trained < count else {})


def command(trained: int | None, folder: str) -> list[str]:
    """lerobot-train reads no `splits`, so it must be told if only some are to be `trained`."""
    chosen = []
    if trained is not None:
        spelt = ",".join(map(str, range(trained)))
        listed = spelt if trained <= MOST_SPELT_OUT else f"$(seq -s, 0 {trained - 1})"
        chosen = [f"{EPISODES_FLAG}[{listed}]"]
    return [
        *("lerobot-train", "--dataset.repo_id=local/umi", f"--dataset.root={folder}", *chosen),
        *("--policy.type=act", "--policy.push_to_hub=false"),
    ]


def add_videos(
    contents: Contents, staging: Staging, index: int, name: Callable[[str, int], str]
) -> None:
    """One file for each camera of an episode, named by its slot and `episode_index`."""
    entry, origin = contents.episodes[index].entry, contents.episodes[index].origin
    for slot in contents.layout.cameras:
        if isinstance(origin, Place):
            staging.keep(name(slot, index), origin.file(entry, name(slot, origin.index)))
        else:
            staging.add_file(name(slot, index), origin.videos[slot])


def source_of(episode: DatasetEpisode) -> dict[str, object]:
    """Which take an episode came from, and which seconds of it."""
    start_s, end_s = episode.entry.facts.span_s
    return {
        "source_episode_id": episode.entry.episode_id,
        "source_start_s": float(start_s),
        "source_end_s": float(end_s),
    }


def dataset_stats(contents: Contents) -> ListedStats:
    colours = _colours(contents, contents.measured, contents.colours)
    return _as_lists(contents.as_published(contents.stats) | colours)


def episode_stats(contents: Contents, index: int) -> ListedStats:
    features = {feature.key: feature_stats(feature.values) for feature in contents.table(index)}
    # Floored too, since lerobot's split and merge make a dataset's statistics from these.
    colours = _colours(contents, slice(index, index + 1), contents.episodes[index].read().colours)
    return _as_lists(contents.as_published(features) | colours)


def _colours(contents: Contents, part: slice, colours: Mapping[str, Histogram]) -> dict[str, Stats]:
    videos = [episode.entry.videos for episode in contents.episodes[part]]
    return {
        video_key(slot): camera_stats(colours[slot], sum(v[slot].sampled_frames for v in videos))
        for slot in contents.layout.cameras
    }


def _as_lists(by_key: Mapping[str, Stats]) -> ListedStats:
    return {key: {name: v.tolist() for name, v in each.items()} for key, each in by_key.items()}


def _describe(feature: Feature) -> dict[str, object]:
    shape = [len(feature.names) if feature.names else 1]
    return {"dtype": feature.values.dtype.name, "shape": shape, "names": feature.names}


def _describe_video(picture: Picture, layout: Layout) -> dict[str, object]:
    width, height = picture.size
    return {
        "dtype": "video",
        "shape": [height, width, 3],
        "names": ["height", "width", "channels"],
        # Only what all backpacks share, since lerobot merges no datasets that differ here.
        "info": {
            "video.height": height,
            "video.width": width,
            "video.codec": layout.codec,
            "video.pix_fmt": "yuv420p",
            "video.fps": layout.fps,
            "video.channels": 3,
            "video.is_depth_map": False,
            "is_depth_map": False,
            "has_audio": False,
            "taccap.rectified": picture.rectification is not None,
            "taccap.rectify_kind": picture.rectification,
        },
    }
