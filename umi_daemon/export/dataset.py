"""From episode files to one dataset: check, prepare what is new, write."""

from collections.abc import Sequence
from pathlib import Path

from umi_daemon.export.camera_job import video_specs
from umi_daemon.export.card import CARD, write_card_and_report
from umi_daemon.export.contents import Contents, Member
from umi_daemon.export.draft import Draft, drafting, files_in
from umi_daemon.export.earlier import Earlier, merge
from umi_daemon.export.episodes import EpisodeFile, Piece, PreparedEpisode
from umi_daemon.export.formats import FORMATS
from umi_daemon.export.ledger import Ledger, cannot_append, fingerprint, write_ledger
from umi_daemon.export.members import member, revision
from umi_daemon.export.options import ExportOptions
from umi_daemon.export.precheck import finding, left_out, select, traits, with_way_out
from umi_daemon.export.prepare import Preparer
from umi_daemon.export.provenance import write_provenance
from umi_daemon.export.summary import ExportSummary, Finding, Precheck, about, refusal
from umi_daemon.model.episode import deleted_from
from umi_daemon.model.progress import Progress, unobserved

# The options in which two exports into one dataset must agree. The others only choose episodes,
# or show in an episode's own traits.
SHAPING_OPTIONS = ("format", "codec", "tcp_frame", "trim_idle", "segments", "join_videos")


def export_dataset(
    files: Sequence[Path],
    out: Path,
    options: ExportOptions,
    preparer: Preparer,
    progress: Progress = unobserved,
    *,
    hard_links: bool = False,
    replace: bool = False,
    mirror: bool = False,
) -> ExportSummary:
    """Blocks until `out` is complete. It adds to an earlier export there, unless told to `replace`.

    Ask for `hard_links` only where no user will edit the result. A `mirror` is of a dataset whose
    pictures are elsewhere: it only grows, whatever became of its episodes.
    """
    checked, pieces = select(files, options, progress)
    checked.raise_if_blocked()
    sample = pieces[0].source
    shape = _shape(sample, options)
    with drafting(out, hard_links, mirror) as draft, preparer.in_use():
        earlier = None if replace else Earlier.read(out, shape, mirror)
        kept = earlier.episodes if earlier else []
        missing = _missing(pieces, kept, options, mirror)
        fresh, faults = _prepare(missing, options, preparer, progress)
        episodes, changes = ([*kept, *fresh], []) if mirror else _merge(kept, fresh, checked)
        _require_episodes(episodes, faults, options)
        if earlier and fresh and _columns(fresh[0]) != earlier.ledger.columns:
            raise cannot_append(out, "it has other columns")
        cameras = video_specs(sample.header, options)
        contents = Contents(episodes, sample.header.settings, cameras, options)
        _write(contents, draft, shape, bool(earlier and earlier.card_was_edited), progress)
    notices = [*checked.notices, *map(left_out, faults), *changes]
    return _summary(contents, out, len(fresh), notices)


def _shape(source: EpisodeFile, options: ExportOptions) -> dict[str, str]:
    chosen = {name: str(getattr(options, name)).lower() for name in SHAPING_OPTIONS}
    return chosen | {trait: value for (_, trait), value in traits(source, options).items()}


def _missing(
    pieces: list[Piece], kept: list[Member], options: ExportOptions, mirror: bool
) -> list[Piece]:
    revisions = {episode.entry.key: episode.entry.revision for episode in kept}

    def is_there(piece: Piece) -> bool:
        there = revisions.get((piece.source.header.id, piece.segment))
        return there is not None and (mirror or there == revision(piece, options))

    return [piece for piece in pieces if not is_there(piece)]


def _prepare(
    pieces: list[Piece], options: ExportOptions, preparer: Preparer, progress: Progress
) -> tuple[list[Member], list[Finding]]:
    """Some faults show only in transcoding. They block, or are skipped, like the pre-check's."""
    episodes, faults = [], []
    for piece, outcome in zip(pieces, preparer.prepare_all(pieces, options, progress), strict=True):
        if not isinstance(outcome, PreparedEpisode):
            faults.append(about(piece.source.path, finding(outcome)))
        elif outcome.flags:
            flag = outcome.flags[0]
            faults.append(about(piece.source.path, Finding(code=flag.code, message=flag.detail)))
        else:
            episodes.append(member(outcome, options))
    return episodes, faults


def _merge(
    kept: list[Member], fresh: list[Member], checked: Precheck
) -> tuple[list[Member], list[Finding]]:
    sound = [check for check in checked.episodes if check.episode_id and not check.blockers]
    current = {str(check.episode_id) for check in sound if check.included}
    unwanted = {str(check.episode_id) for check in sound if not check.included}
    folders = {check.file.parent for check in checked.episodes} if kept else ()
    unwanted |= {episode_id for folder in folders for episode_id in deleted_from(folder)} - current
    return merge(kept, fresh, current, unwanted)


def _require_episodes(
    episodes: list[Member], faults: list[Finding], options: ExportOptions
) -> None:
    if not episodes:
        raise refusal(faults)
    if faults and not options.skip_blocked:
        raise refusal([with_way_out(faults[0]), *faults[1:]])


def _columns(episode: Member) -> dict[str, tuple[str, ...] | None]:
    return {feature.key: feature.names for feature in episode.features}


def _write(
    contents: Contents, draft: Draft, shape: dict[str, str], keep_card: bool, progress: Progress
) -> None:
    FORMATS[contents.options.format].write(contents, draft, progress)
    write_provenance(contents, draft)
    write_card_and_report(contents, draft)
    ledger = Ledger(
        format=contents.options.format,
        traits=shape,
        columns=_columns(contents.episodes[0]),
        setups={episode.entry.setup: episode.setup for episode in contents.episodes},
        entries=[episode.entry for episode in contents.episodes],
        fingerprints={name: fingerprint(draft.root / name) for name in files_in(draft.root)},
    )
    write_ledger(draft.root, ledger)
    if keep_card:  # after the ledger, to which it must go on looking edited
        draft.path(CARD).write_bytes((draft.earlier / CARD).read_bytes())


def _summary(contents: Contents, out: Path, added: int, notices: list[Finding]) -> ExportSummary:
    if names := ", ".join(contents.constant_dimensions):
        message = f"constant over the dataset, so a policy cannot normalise them: {names}"
        notices = [*notices, Finding(code="constant_dimensions", message=message)]
    return ExportSummary(
        out=out,
        format=contents.options.format,
        episode_ids=[episode.entry.episode_id for episode in contents.episodes],
        kept_episodes=len(contents.episodes) - added,
        frames=contents.frames,
        invalid_frames=sum(episode.invalid_frames for episode in contents.episodes),
        duration_s=contents.frames / contents.settings.fps,
        cameras=list(contents.cameras),
        size_bytes=sum((out / name).stat().st_size for name in files_in(out)),
        notices=notices,
    )
