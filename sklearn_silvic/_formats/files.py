"""Writing to a path as `open` does, except that a failure leaves the old file as it was.

A finished draft takes the file's place, so that a reader sees the old file or the new one. Where
the draft could not be the same file to everyone, the file itself is overwritten.
"""

import errno
import os
import shutil
import stat
import uuid
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sklearn_silvic._platform import copy_owner

# These name a file that is open already, and that its holder would lose if it were replaced.
_DESCRIPTORS = ("/dev/fd/", "/dev/stdout", "/dev/stderr", "/proc/")
# The folder is closed to us, the owner is not ours to give, or the file is a mount point.
_IRREPLACEABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL, errno.ENOTSUP, errno.EBUSY)


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    try:
        _write(os.fsdecode(path), text.encode())
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _write(path: str, data: bytes) -> None:
    if os.path.basename(path):  # else it can only be a folder
        try:
            os.stat(path)
        except FileNotFoundError:
            return _replace(path, data, None)
    with _open_as_it_is(path) as file:
        old = os.fstat(file.fileno())
        if not stat.S_ISREG(old.st_mode):
            return _send(file, data)
    # Windows replaces no file that is open.
    if old.st_nlink == 1 and not os.path.abspath(path).startswith(_DESCRIPTORS):
        try:
            return _replace(path, data, old)
        except OSError as error:
            if error.errno not in _IRREPLACEABLE:
                raise
    with _open_as_it_is(path) as file:
        return _overwrite(path, file, data)


def _open_as_it_is(path: str) -> BinaryIO:
    """The system refuses here what it would refuse to any writer, but nothing is emptied."""
    return open(path, "wb", 0, opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC))


def _replace(path: str, data: bytes, old: os.stat_result | None) -> None:
    target = Path(os.path.realpath(path) if os.path.islink(path) else path)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    mode = 0o666 if old is None else 0o600
    try:
        with open(draft, "xb", 0, opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None:
                copy_owner(file.fileno(), old)
                shutil.copystat(target, draft)
            _fill(file, data)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _overwrite(path: str, file: BinaryIO, data: bytes) -> None:
    before = None
    with suppress(PermissionError):
        before = Path(path).read_bytes()
    try:
        _fill(file, data)
    except BaseException:
        if before is not None:
            _fill(file, before)
        raise


def _send(file: BinaryIO, data: bytes) -> None:
    """The files have no buffer, in which a failed write could linger. So a write may be partial."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def _fill(file: BinaryIO, data: bytes) -> None:
    """Cut the file to size last, so that the old content keeps its room on a full disk."""
    file.seek(0)
    _send(file, data)
    file.truncate()
    os.fsync(file.fileno())
