"""What writing a result asks of the file system: space, durability and permissions."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def naming(path: str | Path, bytes_needed: int) -> Iterator[None]:
    """Makes the error of a full disk say so, and where."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        cause = f"the disk is full, or a limit is reached, with {bytes_needed} bytes to write"
        raise OSError(error.errno, f"{cause} ({error.strerror})", str(path)) from None


def reserve_space(descriptor: int, size: int, path: str | Path) -> None:
    with naming(path, size):
        try:
            os.posix_fallocate(descriptor, 0, size)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
                raise
            os.ftruncate(descriptor, size)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some file systems cannot
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def copy_permissions(earlier: Path, path: Path) -> None:
    """Leave what writing over the earlier file would: its owner, group, mode and ACL."""
    if not earlier.exists():
        return
    status = earlier.stat()
    for owner, group in (-1, status.st_gid), (status.st_uid, -1):
        with suppress(OSError):  # it takes a member of the group, and root
            os.chown(path, owner, group)
    with suppress(OSError):  # if the folder has handed one down
        os.removexattr(path, "system.posix_acl_access")
    with suppress(PermissionError):  # some file systems have one mode for all files
        shutil.copystat(earlier, path)
        os.utime(path)
        if path.stat().st_gid != status.st_gid:
            path.chmod(status.st_mode & 0o707)
