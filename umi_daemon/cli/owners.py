"""Commands that work in the daemon's folders do so as the daemon's user, even under sudo."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from umi_daemon.model.config import Config
from umi_daemon.model.errors import ConflictError


@contextmanager
def as_owner_of(folder: Path) -> Iterator[None]:
    """Root would leave files that the daemon cannot use, and could open what the daemon cannot."""
    owner = next(each for each in (folder, *folder.parents) if each.exists()).stat()
    if os.geteuid() != 0 and folder.exists() and not os.access(folder, os.W_OK):
        raise ConflictError("not_permitted", f"{folder} is another user's; run this with sudo")
    if os.geteuid() != 0 or owner.st_uid == 0:
        yield
        return
    users, groups, more_groups = os.getresuid(), os.getresgid(), os.getgroups()
    os.setgroups([])
    with suppress(KeyError):  # a user with no name is in no group
        os.initgroups(pwd.getpwuid(owner.st_uid).pw_name, owner.st_gid)
    os.setresgid(owner.st_gid, owner.st_gid, -1)
    os.setresuid(owner.st_uid, owner.st_uid, 0)
    try:
        yield
    finally:
        os.setresuid(*users)
        os.setresgid(*groups)
        os.setgroups(more_groups)


@contextmanager
def token_for(config: Config, name: str, given: str | None) -> Iterator[str | None]:
    """Whoever may run `umi pair` is spared it. The token lasts only as long as the block."""
    if given or not config.http.pairing:
        yield given
        return
    from umi_daemon.web.pairing import Pairings

    pairings = Pairings(config.state_folder)
    with as_owner_of(config.state_folder):
        token = pairings.new_token(name)
        try:
            yield token
        finally:
            if holder := pairings.holder_of(token):
                holder.file.unlink()
