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
    """Leave the mode, ACL and group that writing over the earlier file would."""
    with suppress(FileNotFoundError, PermissionError):  # some file systems have a single mode
        shutil.copystat(earlier, path)
        os.utime(path)
        try:
            os.chown(path, -1, earlier.stat().st_gid)
        except OSError:  # its rights must not pass to another group
            path.chmod(path.stat().st_mode & 0o707)
