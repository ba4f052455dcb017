"""Sends one large file by tus, and goes on after a cut. It keeps no state: the site knows a file by its checksum."""

import time
from base64 import b64encode
from collections.abc import Iterator
from http import HTTPStatus
from typing import IO

import httpx
from rich.progress import Progress

from competitions import checksums

VERSION = {"Tus-Resumable": "1.0.0"}
# Some proxies take no more than 100 MB in a request.
BLOCKS_A_REQUEST = 4
PIECE_BYTES = 2**20
SILENCE_SECONDS = 60
# About ten minutes in all. They start anew whenever the upload gets further.
PAUSES = (0, 1, 2, 4, 8, *[15] * 40)


def send(client: httpx.Client, address: httpx.URL, name: str, file: IO[bytes], progress: Progress) -> str:
    """Returns the upload's key. Raises httpx.HTTPStatusError if it is refused, and TransportError if it is cut off."""
    size = file.seek(0, 2)
    bar = progress.add_task("Reading", total=size)

    def pieces(start: int, length: int) -> Iterator[bytes]:
        end = min(start + length, size)
        for position in range(file.seek(start), end, PIECE_BYTES):
            progress.update(bar, completed=position)
            wanted = min(PIECE_BYTES, end - position)
            # If the file has shrunk meanwhile, the site notices by the checksum.
            yield file.read(wanted).ljust(wanted, b"\0")

    checksum = ""
    for start in range(0, size, checksums.BLOCK_BYTES):
        checksum = checksums.with_block(checksum, pieces(start, checksums.BLOCK_BYTES))
    stated = {"filename": name, "checksum": checksum}
    metadata = ",".join(f"{key} {b64encode(value.encode(errors='replace')).decode()}" for key, value in stated.items())
    created = client.post(address, headers=VERSION | {"Upload-Length": str(size), "Upload-Metadata": metadata})
    upload = address.join(created.raise_for_status().headers["Location"])

    offset, pauses = 0, iter(PAUSES)
    while offset < size:
        try:
            stored = _offset(client.head(upload, headers=VERSION, timeout=SILENCE_SECONDS))
            if stored > offset:
                offset, pauses = stored, iter(PAUSES)
                progress.console.print(f"Resuming at {offset / 2**20:,.0f} of {size / 2**20:,.0f} MB.")
            progress.reset(bar, completed=offset, description="Uploading")
            while offset < size:
                length = min(BLOCKS_A_REQUEST * checksums.BLOCK_BYTES, size - offset)
                headers = VERSION | {"Upload-Offset": str(offset), "Content-Length": str(length)}
                headers["Content-Type"] = "application/offset+octet-stream"
                reply = client.patch(upload, content=pieces(offset, length), headers=headers, timeout=SILENCE_SECONDS)
                offset, pauses = _offset(reply), iter(PAUSES)
        except (httpx.TransportError, httpx.HTTPStatusError) as error:
            if not _may_pass(error) or (pause := next(pauses, None)) is None:
                raise
            progress.update(bar, description="Cut off; trying again")
            time.sleep(pause)
    progress.update(bar, completed=size, description="Sent; the site checks it")
    return upload.path.rpartition("/")[2]


def _offset(response: httpx.Response) -> int:
    return int(response.raise_for_status().headers["Upload-Offset"])


def _may_pass(error: httpx.HTTPError) -> bool:
    if not isinstance(error, httpx.HTTPStatusError):
        return True
    status = error.response.status_code
    return status == HTTPStatus.CONFLICT or (status >= 500 and status != HTTPStatus.INSUFFICIENT_STORAGE)
