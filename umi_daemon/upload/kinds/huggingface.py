"""The Hugging Face Hub. A location is a dataset repository, and each `put` is one commit."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress

import httpx2
from huggingface_hub import (
    CommitOperationAdd,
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

from umi_daemon.upload.destinations import HuggingFaceDestination
from umi_daemon.upload.remote import (
    BLOCK_BYTES,
    TIMEOUT_S,
    Advance,
    File,
    RefusedError,
    Write,
    http_refusal,
)

DATASET = "dataset"
PATHS_PER_REQUEST = 100

# Left alone, the library reports to huggingface.co whatever the endpoint, waits for ever on a dead
# connection, logs signed addresses, and uploads through Xet, which takes memory by the gigabyte.
constants.HF_HUB_DISABLE_TELEMETRY = True
constants.HF_HUB_DISABLE_XET = True
disable_progress_bars()
set_client_factory(lambda: httpx2.Client(follow_redirects=True, timeout=TIMEOUT_S))
for library in ("huggingface_hub", "httpx2", "httpcore2"):
    logging.getLogger(library).setLevel(logging.CRITICAL)


class HuggingFace:
    def __init__(self, destination: HuggingFaceDestination, location: str) -> None:
        self._destination = destination
        self._repo = f"{destination.namespace}/{location}"
        self._api = HfApi(destination.endpoint, destination.token.get_secret_value())

    def check(self) -> None:
        user, namespace = self._api.whoami(), self._destination.namespace
        owners = [owner["name"].lower() for owner in [user, *user.get("orgs", [])]]
        if namespace.lower() not in owners:
            raise RefusedError(f"the token is {user['name']}'s, who is no member of {namespace}")
        if user.get("auth", {}).get("accessToken", {}).get("role") == "read":
            raise RefusedError("the token can only read; make one that can write")

    def lacking(self, files: Sequence[File]) -> list[File]:
        held: dict[str, RepoFile] = {}
        with suppress(RepositoryNotFoundError):
            for start in range(0, len(files), PATHS_PER_REQUEST):
                names = [file.name for file in files[start : start + PATHS_PER_REQUEST]]
                entries = self._api.get_paths_info(self._repo, names, repo_type=DATASET)
                held |= {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}
        return [file for file in files if not _same(held.get(file.name), file)]

    def put(self, files: Sequence[File], advance: Advance) -> None:
        private = self._destination.private
        self._api.create_repo(self._repo, repo_type=DATASET, private=private, exist_ok=True)
        additions = [CommitOperationAdd(file.name, file.path) for file in files]
        for file, addition in zip(files, additions, strict=True):
            # The Hub keeps what it is sent before a commit, and does not ask for it twice.
            self._api.preupload_lfs_files(self._repo, [addition], repo_type=DATASET)
            advance(file.size)
        message = f"Upload {len(files)} files"
        self._api.create_commit(self._repo, additions, commit_message=message, repo_type=DATASET)

    def read(self, name: str, write: Write) -> bool:
        url = hf_hub_url(self._repo, name, repo_type=DATASET, endpoint=self._destination.endpoint)
        headers = {"Authorization": f"Bearer {self._api.token}"}
        with get_session().stream("GET", url, headers=headers) as response:
            try:
                hf_raise_for_status(response)
            except (RemoteEntryNotFoundError, RepositoryNotFoundError):
                self._api.whoami()  # to a wrong token, every private repository is "not found"
                return False
            for block in response.iter_bytes(BLOCK_BYTES):
                write(block)
        return True

    def tag(self, version: str) -> None:
        """lerobot loads the revision named after its format, and the Hub cannot move a tag."""
        with suppress(RevisionNotFoundError):
            self._api.delete_tag(self._repo, tag=version, repo_type=DATASET)
        self._api.create_tag(self._repo, tag=version, repo_type=DATASET)

    def refusal(self, error: BaseException) -> str | None:
        if not isinstance(error, HfHubHTTPError):
            return None
        status = error.response.status_code
        return http_refusal(status, error.server_message or f"HTTP {status}")

    def close(self) -> None:
        """The library keeps one pool of connections for the whole process."""


def _same(entry: RepoFile | None, file: File) -> bool:
    if entry is None or entry.size != file.size:
        return False
    if entry.lfs:
        return entry.lfs.sha256 == file.sha256
    git_blob = b"blob %d\0" % file.size + file.path.read_bytes()
    return entry.blob_id == hashlib.sha1(git_blob, usedforsecurity=False).hexdigest()
