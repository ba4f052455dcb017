"""Files in an S3-compatible bucket. No address of it is ever given out, and no object is made public."""

import io
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import datetime
from typing import IO, Any

import boto3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.core.files.storage import Storage
from urllib3.exceptions import HTTPError

from competitions.catalog.models import Upload
from competitions.catalog.models.files import LOCATION
from competitions.catalog.streams import CallbackReader
from competitions.jobs.isolation import Outage

CLIENT_CONFIG = Config(
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    # A process's threads share one client, and each download keeps a connection.
    max_pool_connections=100,
    # Many servers other than Amazon's refuse the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
MISSING = ("404", "NoSuchKey", "NoSuchUpload", "InvalidPart")


class BucketStorage(Storage):
    """Its methods raise FileNotFoundError for an object that is missing, and Outage for any other failure."""

    def __init__(
        self,
        *,
        bucket_name: str,
        access_key: str,
        secret_key: str,
        location: str = "",
        endpoint_url: str | None = None,
        region_name: str | None = None,
    ) -> None:
        self._bucket = bucket_name
        self._prefix = f"{location}/" if location else ""
        self._account = {"aws_access_key_id": access_key, "aws_secret_access_key": secret_key}
        self._server = {"endpoint_url": endpoint_url, "region_name": region_name}
        self._clients: dict[int, Any] = {}

    def stream(self, name: str, start: int = 0) -> IO[bytes]:
        part = {"Range": f"bytes={start}-"} if start else {}
        with _reaching_bucket():
            body = self._client.get_object(**self._address(name), **part)["Body"]
        # A download can break off at any read.
        return io.BufferedReader(CallbackReader(_reaching_bucket()(body.read), body.close))

    def exists(self, name: str) -> bool:
        try:
            with _reaching_bucket():
                self._client.head_object(**self._address(name))
        except FileNotFoundError:
            return False
        return True

    def delete(self, name: str) -> None:
        with _reaching_bucket():
            self._client.delete_object(**self._address(name))

    def begin_parts(self, name: str, size: int) -> str:
        with _reaching_bucket():
            return str(self._client.create_multipart_upload(**self._address(name))["UploadId"])

    def locked(self, name: str) -> AbstractContextManager[None]:
        """No lock is needed: the bucket joins only the very parts whose tags it is given."""
        return nullcontext()

    def write_part(self, upload: Upload, content: IO[bytes]) -> list[str]:
        number = len(upload.part_tags) + 1
        with _reaching_bucket():
            return [self._client.upload_part(**self._parts_address(upload), PartNumber=number, Body=content)["ETag"]]

    def join_parts(self, upload: Upload) -> None:
        parts = [{"PartNumber": number, "ETag": tag} for number, tag in enumerate(upload.part_tags, start=1)]
        if not self.exists(upload.location):
            with _reaching_bucket():
                self._client.complete_multipart_upload(**self._parts_address(upload), MultipartUpload={"Parts": parts})

    def abort_parts(self, upload: Upload) -> None:
        with suppress(FileNotFoundError), _reaching_bucket():
            self._client.abort_multipart_upload(**self._parts_address(upload))

    def abort_uploads(self, *, begun_before: datetime) -> None:
        """A killed process leaves the parts of a large file, which take room though no listing shows them.

        An upload that has had a part since that time is still under way.
        """
        with _reaching_bucket():
            pages = self._client.get_paginator("list_multipart_uploads").paginate(
                Bucket=self._bucket, Prefix=self._prefix
            )
            for upload in (upload for page in pages for upload in page.get("Uploads", [])):
                if not LOCATION.fullmatch(upload["Key"].removeprefix(self._prefix)):
                    continue
                address = {"Bucket": self._bucket, "Key": upload["Key"], "UploadId": upload["UploadId"]}
                # SeaweedFS does not say when an upload began, but it does when each part came.
                times = [part["LastModified"] for part in self._client.list_parts(**address).get("Parts", [])]
                if max(times, default=upload.get("Initiated", begun_before)) < begun_before:
                    self._client.abort_multipart_upload(**address)

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: "File[bytes]") -> str:
        content.seek(0)
        with _reaching_bucket():
            self._client.upload_fileobj(content, **self._address(name), Config=TransferConfig(use_threads=False))
        return name

    @property
    def _client(self) -> Any:
        """One for each process: a forked scorer must not talk over its worker's connections."""
        if os.getpid() not in self._clients:
            self._clients[os.getpid()] = boto3.Session(**self._account).client(
                "s3", config=CLIENT_CONFIG, **self._server
            )
        return self._clients[os.getpid()]

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def _parts_address(self, upload: Upload) -> dict[str, str]:
        return self._address(upload.location) | {"UploadId": upload.multipart_id}


@contextmanager
def _reaching_bucket() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, HTTPError) as error:
        if isinstance(error, ClientError) and error.response["Error"].get("Code") in MISSING:
            raise FileNotFoundError(str(error)) from error
        raise Outage(f"The file storage failed: {error}") from error
