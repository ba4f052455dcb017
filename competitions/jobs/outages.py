"""Trouble that is the site's and not a job's, and that passes: the job waits, and uses up no try."""

import errno


class Outage(OSError):
    """The disk is full, or the file storage does not answer."""


def is_outage(error: BaseException) -> bool:
    return isinstance(error, Outage) or (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT))
