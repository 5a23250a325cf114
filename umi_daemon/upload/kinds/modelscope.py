"""ModelScope. A location is a dataset repository, and each `put` is one commit.

The library's own transfers are avoided: its uploads make a missing repository public, and its
downloads ask a cloud's metadata address which region they are in.
"""

import base64
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from modelscope_hub import HubApi
from modelscope_hub.config import HubConfig
from modelscope_hub.constants import Visibility
from modelscope_hub.errors import AlreadyExistsError, APIError, NotExistError, PermissionDeniedError

from umi_daemon.upload.destinations import ModelScopeDestination
from umi_daemon.upload.failures import DestinationError, PassingError, RefusedError, http_failure
from umi_daemon.upload.remote import BLOCK_BYTES, Advance, File, Remote, Write

DATASET = "dataset"
TEXT_SUFFIXES = (".json", ".jsonl", ".md", ".html", ".sha256")
MAX_INLINE_BYTES = 1024 * 1024
LISTING = "/repo/tree"
BLANK = {"type": "normal", "size": 0, "sha256": "", "content": "", "encoding": ""}

Json = dict[str, Any]

for library in ("modelscope_hub", "urllib3"):
    logging.getLogger(library).setLevel(logging.CRITICAL)  # they log signed addresses


class ModelScope(Remote):
    def __init__(self, destination: ModelScopeDestination, location: str) -> None:
        self._visibility = "private" if destination.private else "public"
        self._repo = f"{destination.namespace}/{location}"
        token = destination.token.get_secret_value()
        self._api = HubApi(HubConfig(endpoint=destination.endpoint, token=token))
        self._token_works = False
        self._exists = False

    def check(self) -> None:
        if not self._token_works:
            self._api.whoami()
            self._token_works = True

    def is_public(self) -> bool:
        with suppress(NotExistError):
            return self._api.get_repo(self._repo, DATASET).visibility != Visibility.PRIVATE
        return False

    def present(self, names: Sequence[str]) -> set[str]:
        return self._entries(names).keys() & names

    def lacking(self, files: Sequence[File]) -> list[File]:
        entries = self._entries([file.name for file in files])

        def held(file: File) -> bool:
            checksum = entries[file.name].get("Sha256")
            return checksum == file.sha256 if checksum else self.holds(file)

        return [file for file in files if file.name not in entries or not held(file)]

    def put(self, files: Sequence[File], advance: Advance) -> None:
        if not (self._exists or self._api.repo_exists(self._repo, DATASET)):
            # Given no licence, the library would declare the data to be under Apache 2.0.
            with suppress(AlreadyExistsError):  # an earlier try made it
                self._api.create_repo(
                    self._repo, DATASET, visibility=self._visibility, license="other"
                )
        self._exists = True
        actions = []
        for file in files:
            actions.append(self._creation(file))
            advance(file.size)
        self._commit(actions, f"Upload {len(files)} files")

    def rename(self, names: Mapping[str, str]) -> None:
        entries, actions = self._entries(list(names)), []
        for old, new in names.items():
            size, checksum = entries[old]["Size"], entries[old].get("Sha256")
            if checksum and not _is_inline(old, size):
                actions.append(_action("create", new, type="lfs", size=size, sha256=checksum))
            else:
                content = bytearray()
                if not self.read(old, content.extend):
                    raise PassingError(f"{old} is listed, but cannot be read")
                actions.append(self._creation(File(new, bytes(content))))
        removals = [_action("delete", old) for old in names]
        self._commit([*actions, *removals], f"Rename {len(names)} files")

    def remove(self, names: Sequence[str]) -> None:
        self._commit([_action("delete", name) for name in names], f"Remove {len(names)} files")

    def read(self, name: str, write: Write) -> bool:
        with (
            suppress(NotExistError),
            self._api.legacy.download_stream(self._repo, DATASET, name) as response,
        ):
            for block in response.iter_content(BLOCK_BYTES):
                write(block)
            return True
        self.check()  # to a wrong token, every private repository is "not found"
        return False

    def meaning(self, error: BaseException) -> DestinationError | None:
        if not isinstance(error, APIError):
            return None
        # Only a listing's error keeps its response, and with it all the headers.
        headers = dict(getattr(getattr(error, "response", None), "headers", {}))
        if (wait_s := getattr(error, "retry_after", None)) is not None:
            headers["Retry-After"] = str(wait_s)
        failure = http_failure(error.status_code or 500, error.message, headers)
        stray_denial = isinstance(error, PermissionDeniedError) and LISTING in (error.url or "")
        if isinstance(failure, RefusedError) and (error.retryable or stray_denial):
            return PassingError(str(failure))
        return failure

    def _commit(self, actions: list[Json], message: str) -> None:
        self._api.legacy.create_commit(self._repo, DATASET, actions, message)

    def _entries(self, names: Sequence[str]) -> dict[str, Json]:
        """Of all the files in the folders of these. A listing takes in the folders below it."""
        folders = {PurePosixPath(name).parent for name in names}
        outermost = [folder for folder in folders if folders.isdisjoint(folder.parents)]
        entries = (entry for folder in outermost for entry in self._listing(folder))
        return {entry["Path"]: entry for entry in entries}

    def _listing(self, folder: PurePosixPath) -> list[Json]:
        root = str(folder) if folder.name else "/"
        with suppress(NotExistError):
            try:
                return self._api.legacy.list_repo_files(self._repo, DATASET, root=root)
            except PermissionDeniedError:
                self.check()  # the hub denies a listing now and then, and a wrong token always
                raise
        self.check()
        return []

    def _creation(self, file: File) -> Json:
        """Small text travels inside the commit. The rest goes ahead, unless the hub has it."""
        if _is_inline(file.name, file.size):
            text = base64.b64encode(file.read()).decode()
            return _action("create", file.name, size=file.size, content=text, encoding="base64")
        blob = {"oid": file.sha256, "size": file.size}
        if url := self._api.legacy.validate_blobs(self._repo, DATASET, [blob]).get(file.sha256):
            with file.open() as source:
                self._api.legacy.upload_blob(url, source, file.size)
        return _action("create", file.name, type="lfs", size=file.size, sha256=file.sha256)


def _is_inline(name: str, size: int) -> bool:
    return name.endswith(TEXT_SUFFIXES) and size <= MAX_INLINE_BYTES


def _action(action: str, name: str, **fields: object) -> Json:
    return {"action": action, "path": name} | BLANK | fields
