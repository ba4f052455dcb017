"""The checksum of a resumable upload, for the server and `rubric submit`. static/js/resumable.js has it too.

Each block is hashed after the checksum so far. A plain SHA-256 would not do: a browser cannot compute one piece by
piece, and a server cannot keep one half done between requests.
"""

import hashlib
from collections.abc import Iterable

# A cut loses at most one block. S3 wants parts of 5 MB or more, and at most 10,000 of them.
BLOCK_BYTES = 16 * 2**20
MOST_BLOCKS = 10_000


def with_block(checksum: str, pieces: Iterable[bytes]) -> str:
    """The checksum after one more block. Before the first, it is empty."""
    digest = hashlib.sha256(checksum.encode())
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
