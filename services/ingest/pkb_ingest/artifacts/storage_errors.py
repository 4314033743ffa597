"""Distinguishes a failure of the file system from an invalid document."""

import errno
import os

from pkb.errors import PkbError, Reason

# A corrupt document can make a parser seek to an invalid offset, so EINVAL is not among them.
_STORAGE_ERRNOS = frozenset(
    {
        *(errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EHOSTDOWN),
        *(errno.EACCES, errno.EPERM, errno.EROFS, errno.ENODEV, errno.ENXIO),
        *(errno.EAGAIN, errno.EBUSY, errno.EMFILE, errno.ENFILE, errno.ENOLCK),
    }
)


class StorageError(PkbError):
    """A transient I/O error. The same call may succeed later."""


def find_storage_error(exception: BaseException | None) -> StorageError | None:
    """Return a `StorageError` if `exception`, or an exception that it wraps, is an I/O error."""
    while exception is not None:
        if isinstance(exception, StorageError):
            return exception
        if isinstance(exception, OSError) and exception.errno in _STORAGE_ERRNOS:
            os_error = os.strerror(exception.errno)
            return StorageError(
                Reason.UNAVAILABLE, "storage_io_error", t"The server's storage failed: {os_error}."
            )
        exception = exception.__context__
    return None
