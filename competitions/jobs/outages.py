"""Temporary failures of storage. The job is not at fault, so it waits, and the attempt is not counted."""

import errno


class Outage(OSError):
    """The disk is full, or the file storage does not answer."""


def is_outage(error: BaseException) -> bool:
    return isinstance(error, Outage) or (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT))
