import errno
import os

import pytest

from umi_daemon.upload.destinations import FolderDestination
from umi_daemon.upload.kinds.folder import Folder


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (errno.EROFS, "mount it for writing"),
        (errno.EACCES, "uid=umi"),
        (errno.ENOSPC, "No space left"),
    ],
)
def test_a_folder_that_cannot_be_written_is_named_with_what_to_do(number, words):
    folder = Folder(FolderDestination(kind="folder", name="disk", mount_point="/data"), "")
    refusal = str(folder.meaning(OSError(number, os.strerror(number), "/data/umi")))
    assert "/data/umi" in refusal
    assert words in refusal
