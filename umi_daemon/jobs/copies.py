"""The daemon's side of sending episodes: the catalog and the job follow what a helper tells."""

from asyncio import to_thread
from contextlib import suppress

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.export.plan.findings import Finding
from umi_daemon.jobs.runner import Run
from umi_daemon.jobs.sending_news import Archivable, Notices, RateLimited, Verified, Withdrawn
from umi_daemon.model.errors import NotFoundError
from umi_daemon.processes.child import Step

RATE_LIMITED = "rate_limited"


class CopyListener:
    """An episode that was deleted meanwhile is passed over."""

    def __init__(self, catalog: Catalog, run: Run) -> None:
        self._episodes = catalog.episodes
        self._run = run
        self.uploaded: set[str] = set()  # those that got a copy which they lacked
        self.archived: set[str] = set()

    async def hear(self, news: object) -> None:
        match news:
            case Verified():
                await to_thread(self._note, news)
            case Withdrawn():
                await to_thread(self._withdraw, news)
                self._run.notify([_loss(news)] if news.lost else [])
            case Archivable():
                await to_thread(self._archive, news)
            case Notices():
                self._run.notify(news.findings)
            case RateLimited():
                self._run.update(stage=RATE_LIMITED, resumes_in_s=news.left_s, seconds_left=None)
            case Step():
                self._run.update(resumes_in_s=None)
                await self._run.hear(news)

    def _note(self, news: Verified) -> None:
        for episode_id in news.episode_ids:
            with suppress(NotFoundError):
                if news.copy not in self._episodes.get(episode_id).copies:
                    self._episodes.add_copy(episode_id, news.copy)
                    self.uploaded.add(episode_id)

    def _withdraw(self, news: Withdrawn) -> None:
        """An archived episode keeps its record, the only hint of where to look for it."""
        for episode_id in news.episode_ids:
            with suppress(NotFoundError):
                if self._episodes.get(episode_id).local:
                    self._episodes.withdraw_copy(episode_id, news.copy)

    def _archive(self, news: Archivable) -> None:
        for episode_id in news.episode_ids:
            with suppress(NotFoundError):
                self._episodes.archive(episode_id, confirmed=False)
                self.archived.add(episode_id)


def _loss(news: Withdrawn) -> Finding:
    count, location = len(news.episode_ids), news.copy.location
    message = f"Episodes whose copy in {location} was missing or damaged: {count}"
    return Finding(code="remote_copy_missing", message=message)
