"""The Hugging Face Hub. A location is a dataset repository, and each `put` is one commit.

The Hub counts every request to create a repository, even one that exists, and is strict about
`whoami`. So neither is asked for unless the repository was not found.
"""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import httpx2
from huggingface_hub import (
    CommitOperation,
    CommitOperationAdd,
    CommitOperationCopy,
    CommitOperationDelete,
    HfApi,
    RepoFile,
    constants,
    get_session,
    hf_hub_url,
    hf_raise_for_status,
    set_client_factory,
)
from huggingface_hub.errors import (
    HfHubHTTPError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils.tqdm import disable_progress_bars

from umi_daemon.model.base import batches
from umi_daemon.upload.destinations import HuggingFaceDestination
from umi_daemon.upload.failures import (
    TOO_MANY_REQUESTS,
    DestinationError,
    RefusedError,
    http_failure,
)
from umi_daemon.upload.remote import BLOCK_BYTES, TIMEOUT_S, Advance, File, Remote, Write

DATASET = "dataset"
PATHS_PER_REQUEST = 100
BYTES_PER_STEP = 64 * 1024 * 1024  # of progress. Each step costs two of the Hub's counted requests


def _raise_if_told_to_wait(response: httpx2.Response) -> None:
    """Or else the library would do some of the waiting itself, where nobody sees it."""
    if response.status_code == TOO_MANY_REQUESTS or (
        response.is_server_error and "Retry-After" in response.headers
    ):
        response.read()
        hf_raise_for_status(response)


def _client() -> httpx2.Client:
    hooks = {"response": [_raise_if_told_to_wait]}
    return httpx2.Client(follow_redirects=True, timeout=TIMEOUT_S, event_hooks=hooks)


# Left alone, the library reports to huggingface.co whatever the endpoint, waits for ever on a dead
# connection, logs signed addresses, and uploads through Xet, which takes memory by the gigabyte.
constants.HF_HUB_DISABLE_TELEMETRY = True
constants.HF_HUB_DISABLE_XET = True
disable_progress_bars()
set_client_factory(_client)
for library in ("huggingface_hub", "httpx2", "httpcore2"):
    logging.getLogger(library).setLevel(logging.CRITICAL)


class HuggingFace(Remote):
    def __init__(self, destination: HuggingFaceDestination, location: str) -> None:
        self._destination = destination
        self._repo = f"{destination.namespace}/{location}"
        self._api = HfApi(destination.endpoint, destination.token.get_secret_value())
        self._exists = False  # as last seen

    def check(self) -> None:
        user, namespace = self._api.whoami(), self._destination.namespace
        owners = [owner["name"].lower() for owner in [user, *user.get("orgs", [])]]
        if namespace.lower() not in owners:
            raise RefusedError(f"the token is {user['name']}'s, who is no member of {namespace}")
        if user.get("auth", {}).get("accessToken", {}).get("role") == "read":
            raise RefusedError("the token can only read; make one that can write")

    def is_public(self) -> bool:
        with suppress(RepositoryNotFoundError):
            return not self._api.repo_info(self._repo, repo_type=DATASET).private
        return False

    def present(self, names: Sequence[str]) -> set[str]:
        return set(self._entries(names))

    def lacking(self, files: Sequence[File]) -> list[File]:
        held = self._entries([file.name for file in files])
        return [file for file in files if not _same(held.get(file.name), file)]

    def put(self, files: Sequence[File], advance: Advance) -> None:
        if not self._exists:
            private = self._destination.private
            self._api.create_repo(self._repo, repo_type=DATASET, private=private, exist_ok=True)
            self._exists = True
        additions = []
        for step in _steps(files):
            new = [CommitOperationAdd(file.name, file.source) for file in step]
            # The Hub keeps what it is sent before a commit, and does not ask for it twice.
            self._api.preupload_lfs_files(self._repo, new, repo_type=DATASET)
            additions += new
            advance(sum(file.size for file in step))
        self._commit(additions, f"Upload {len(files)} files")

    def rename(self, names: Mapping[str, str]) -> None:
        copies = [CommitOperationCopy(old, new) for old, new in names.items()]
        removals = [CommitOperationDelete(old, is_folder=False) for old in names]
        self._commit([*copies, *removals], f"Rename {len(names)} files")

    def remove(self, names: Sequence[str]) -> None:
        removals = [CommitOperationDelete(name, is_folder=False) for name in names]
        self._commit(removals, f"Remove {len(names)} files")

    def read(self, name: str, write: Write) -> bool:
        url = hf_hub_url(self._repo, name, repo_type=DATASET, endpoint=self._destination.endpoint)
        headers = {"Authorization": f"Bearer {self._api.token}"}
        with (
            suppress(RepositoryNotFoundError),
            get_session().stream("GET", url, headers=headers) as response,
        ):
            try:
                hf_raise_for_status(response)
            except RemoteEntryNotFoundError:
                return False
            for block in response.iter_bytes(BLOCK_BYTES):
                write(block)
            return True
        self._note_not_found()
        return False

    def tag(self, version: str) -> None:
        """lerobot loads the revision named after its format, and the Hub cannot move a tag."""
        with suppress(RevisionNotFoundError):
            self._api.delete_tag(self._repo, tag=version, repo_type=DATASET)
        self._api.create_tag(self._repo, tag=version, repo_type=DATASET)

    def meaning(self, error: BaseException) -> DestinationError | None:
        if not isinstance(error, HfHubHTTPError):
            return None
        status = error.response.status_code
        detail = error.server_message or f"HTTP {status}"
        return http_failure(status, detail, error.response.headers)

    def _commit(self, operations: Sequence[CommitOperation], message: str) -> None:
        self._api.create_commit(self._repo, operations, commit_message=message, repo_type=DATASET)

    def _entries(self, names: Sequence[str]) -> dict[str, RepoFile]:
        held: dict[str, RepoFile] = {}
        with suppress(RepositoryNotFoundError):
            for batch in batches(names, PATHS_PER_REQUEST):
                entries = self._api.get_paths_info(self._repo, list(batch), repo_type=DATASET)
                held |= {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}
                self._exists = True
            return held
        self._note_not_found()
        return {}

    def _note_not_found(self) -> None:
        """To a wrong token, every private repository is "not found"."""
        self._exists = False
        self._api.whoami(cache=True)


def _steps(files: Sequence[File]) -> Iterator[list[File]]:
    step: list[File] = []
    for file in files:
        if sum(each.size for each in step) >= BYTES_PER_STEP:
            yield step
            step = []
        step.append(file)
    yield step


def _same(entry: RepoFile | None, file: File) -> bool:
    if entry is None or entry.size != file.size:
        return False
    if entry.lfs:
        return entry.lfs.sha256 == file.sha256
    git_blob = b"blob %d\0" % file.size + file.read()
    return entry.blob_id == hashlib.sha1(git_blob, usedforsecurity=False).hexdigest()
