"""Projects: a name, a destination, a trainer, a longest take, and capture settings."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from uuid import uuid4

from sqlalchemy import func, select

from umi_daemon.catalog import camera_secrets, schema
from umi_daemon.catalog.correcting import corrected, why_frozen
from umi_daemon.catalog.folder import ProjectFile, write_description
from umi_daemon.catalog.index import Index, total
from umi_daemon.catalog.models import (
    NO_ARM_FOR_A_ROBOT,
    Declaration,
    Frozen,
    NewProject,
    Page,
    Project,
    ProjectChange,
    TrashItem,
)
from umi_daemon.catalog.project_arm import project_arm
from umi_daemon.catalog.store import Store
from umi_daemon.catalog.tasks import check_typed_name, move_to_trash
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.errors import InvalidInputError, NotFoundError, UmiError
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.text import Text

log = logging.getLogger(__name__)


def _check_sources(settings: CaptureSettings) -> None:
    camera_secrets.check_addresses(settings)
    camera_secrets.check_whole(settings)


class Projects:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, new: NewProject, project_id: str | None = None) -> Project:
        arm = project_arm(ArmOptions(robot=new.target_arm)) if new.target_arm else None
        _check_sources(new.settings)
        project_id = project_id or uuid4().hex[:12]
        with self._store.lock:
            with self._store.reading() as index:
                last = index.connection.scalar(select(func.max(schema.projects.c.position))) or 0
            chosen = new.model_dump(include=set(ProjectFile.model_fields))
            file = ProjectFile(**chosen, position=last + 1, settings=new.settings, arm=arm)
            camera_secrets.save(self._store.folder, project_id, new.settings)
            return self._write(project_id, file)

    def get(self, project_id: str) -> Project:
        with self._store.reading() as index:
            return self._described(index, project_id)

    def ids(self) -> Sequence[str]:
        with self._store.reading() as index:
            return index.project_ids()

    def list(self, limit: int | None = None, offset: int = 0) -> Page[Project]:
        with self._store.reading() as index:
            ids = index.project_ids()
            items = [self._described(index, id) for id in ids[offset:][:limit]]
        return Page[Project](items=items, total=len(ids))

    def change(self, project_id: str, change: ProjectChange) -> Project:
        with self._store.lock:
            file = self._store.project(project_id).model_copy(update=change.updates)
            return self._write(project_id, file)

    def declaration(self, project_id: str) -> Declaration:
        project, arm = self.get(project_id), self._store.project(project_id).arm
        like_it = NewProject(
            **project.settings.model_dump(exclude={"robot": {"replay_of"}}),
            **project.model_dump(include={"name", "destination", "trainer", "max_take_minutes"}),
            target_arm=arm.options.robot if arm else None,
        )
        refusal = why_frozen(self._store, project_id)
        return Declaration(
            project=like_it,
            cameras_with_secrets=[*project.settings.secret_sources],
            frozen=Frozen(code=refusal.code, message=refusal.message) if refusal else None,
        )

    def correct(self, project_id: str, wanted: CaptureSettings) -> Project:
        """Gives a project with no takes other capture settings."""
        with self._store.lock:
            file, was = self._store.project(project_id), self.get(project_id).settings
            if refusal := why_frozen(self._store, project_id):
                raise refusal
            if wanted.robot and file.arm:
                raise InvalidInputError("invalid_request", NO_ARM_FOR_A_ROBOT)
            settings = camera_secrets.carried_over(was, corrected(was, wanted))
            _check_sources(settings)
            log.info("The capture settings of project %s are corrected", project_id)
            return self._write_settings(project_id, settings)

    def set_camera_source(self, project_id: str, slot: str, source: str) -> Project:
        """For a robot's camera whose address or password has changed."""
        with self._store.lock:
            settings = self.get(project_id).settings
            if slot not in settings.camera_sources:
                message = Text("The project has no camera {slot!r}", slot=slot)
                raise NotFoundError("camera_not_found", message)
            settings = settings.with_sources({slot: source})
            camera_secrets.check_addresses(settings)
            log.info("The camera %s of project %s has a new address", slot, project_id)
            return self._write_settings(project_id, settings)

    def move_secrets_out(self) -> None:
        """Earlier versions kept cameras' passwords in `project.json` and in the index."""
        folder = self._store.folder
        with self._store.reading() as index:
            known = {id: index.project(id) for id in index.project_ids()}
        for project_id, indexed in known.items():
            if file := camera_secrets.move_out(folder, project_id, indexed):
                with self._store.writing() as index:
                    index.put_project(project_id, file)
                self._store.drop_old_pages()
                # Last, so that after a crash the next start does it all again.
                write_description(folder.project_file(project_id), file)

    def delete(self, project_id: str, typed_name: str) -> TrashItem | None:
        """Moves it to the trash. None if its folder was gone already."""
        with self._store.lock, self._store.folder.using_reserve():
            check_typed_name(typed_name, self._store.project(project_id).name)
            item = move_to_trash(self._store, project_id)
            with self._store.writing() as index:
                index.drop_project(project_id)
        return item

    def _write_settings(self, project_id: str, settings: CaptureSettings) -> Project:
        folder, file = self._store.folder, self._store.project(project_id)
        was = self.get(project_id).settings
        camera_secrets.save(folder, project_id, settings, was)
        try:
            project = self._write(project_id, file.model_copy(update={"settings": settings}))
        except (UmiError, OSError):
            # Takes go by the index, so the next start must not find other settings in the file.
            write_description(folder.project_file(project_id), self._store.project(project_id))
            camera_secrets.save(folder, project_id, was)
            raise
        with suppress(OSError):  # the change is made, and the next one forgets the earlier secrets
            camera_secrets.save(folder, project_id, settings)
        return project

    def _write(self, project_id: str, file: ProjectFile) -> Project:
        write_description(self._store.folder.project_file(project_id), file)
        with self._store.writing() as index:
            index.put_project(project_id, file)
        return self.get(project_id)

    def _described(self, index: Index, project_id: str) -> Project:
        file, tasks = index.project(project_id), index.tasks(project_id=project_id)
        return Project(
            **file.model_dump(include={"name", "destination", "trainer", "max_take_minutes"}),
            id=project_id,
            target_arm=file.arm.robot.name if file.arm else None,
            arm_key=file.arm.key if file.arm else None,
            settings=camera_secrets.with_secrets(self._store.folder, project_id, file.settings),
            capture_mode=file.settings.capture_mode,
            tasks=len(tasks),
            counts=total(task.counts for task in tasks),
        )
