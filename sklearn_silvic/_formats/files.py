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
    # The system refuses here what it would refuse to any writer, but nothing is emptied yet.
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC)) as file:
        old = os.fstat(file.fileno())
        if not stat.S_ISREG(old.st_mode):
            file.write(data)
            return None
        if old.st_nlink == 1 and not os.path.abspath(path).startswith(_DESCRIPTORS):
            try:
                return _replace(path, data, old)
            except OSError as error:
                if error.errno not in _IRREPLACEABLE:
                    raise
        return _overwrite(path, file, data)


def _replace(path: str, data: bytes, old: os.stat_result | None) -> None:
    target = Path(os.path.realpath(path) if os.path.islink(path) else path)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    mode = 0o666 if old is None else 0o600
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None:
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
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


def _fill(file: BinaryIO, data: bytes) -> None:
    """Cut the file to size last, so that the old content keeps its room on a full disk."""
    done, view = 0, memoryview(data)
    while done < len(data):
        done += os.pwrite(file.fileno(), view[done:], done)
    file.truncate(done)
    os.fsync(file.fileno())
