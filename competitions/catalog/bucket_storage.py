"""Files in an S3-compatible bucket. No address of it is ever given out, and no object is made public."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from s3transfer.exceptions import RetriesExceededError
from storages.backends.s3 import S3Storage

from competitions.jobs.outages import Outage
from evaluation.limits import MEGABYTE


class BucketStorage(S3Storage):  # type: ignore[misc]
    # With the default of 0, a file that is opened is read into memory whole.
    max_memory_size = 8 * MEGABYTE
    transfer_config = TransferConfig(use_threads=False)
    client_config = Config(
        connect_timeout=5,
        read_timeout=30,
        retries={"mode": "standard", "total_max_attempts": 3},
        # Many servers other than Amazon's refuse the newer checksums.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # A forked scorer must not talk over its worker's connections. This is how the storage drops them.
        os.register_at_fork(after_in_child=lambda: self.__setstate__(self.__getstate__()))

    def download(self, key: str, target: IO[bytes]) -> None:
        with _reaching_bucket():
            self.bucket.download_fileobj(self._normalize_name(key), target, Config=self.transfer_config)

    def delete(self, name: str) -> None:
        with _reaching_bucket():
            super().delete(name)

    def _save(self, name: str, content: IO[bytes]) -> str:
        with _reaching_bucket():
            saved: str = super()._save(name, content)
        return saved


@contextmanager
def _reaching_bucket() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, RetriesExceededError) as error:
        if isinstance(error, ClientError) and error.response["Error"].get("Code") in ("404", "NoSuchKey"):
            raise FileNotFoundError(str(error)) from error
        raise Outage(f"The file storage failed: {error}") from error
