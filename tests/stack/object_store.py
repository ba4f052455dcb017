"""A throwaway S3-compatible server (SeaweedFS) on loopback."""

import json
import secrets
import shutil
import subprocess
from contextlib import suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.stack.services import free_port, wait_until


class ObjectStore:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.access_key, self.secret_key = "rubric", secrets.token_hex(16)
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            config=Config(retries={"total_max_attempts": 1}, read_timeout=20),
        )

    def __enter__(self):
        assert shutil.which("weed"), "Install SeaweedFS to run the stack tests."
        keys = {"accessKey": self.access_key, "secretKey": self.secret_key}
        identity = {"name": "rubric", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        listeners = ["master.port", "volume.port", "filer.port"]
        ports = [
            f"-{name}={free_port()}" for name in [*listeners, *(f"{name}.grpc" for name in [*listeners, "s3.port"])]
        ]
        command = [
            *["weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=.", *ports],
            *["-s3", "-s3.ip.bind=127.0.0.1", f"-s3.port={self.port}", "-s3.port.iceberg=0", "-s3.config=s3.json"],
            *["-master.volumeSizeLimitMB=16", "-volume.max=100", "-master.electionTimeout=1s"],
        ]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        try:
            wait_until(self._takes_objects, seconds=120, ignoring=(BotoCoreError, ClientError), what="SeaweedFS")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def variables(self, prefix):
        return {
            "RUBRIC_S3_BUCKET": "rubric",
            "RUBRIC_S3_PREFIX": prefix,
            "RUBRIC_S3_ENDPOINT": self.url,
            "RUBRIC_S3_ACCESS_KEY": self.access_key,
            "RUBRIC_S3_SECRET_KEY": self.secret_key,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def keys(self, prefix):
        listing = self.client.list_objects_v2(Bucket="rubric", Prefix=f"{prefix}/")
        return sorted(entry["Key"].removeprefix(f"{prefix}/") for entry in listing.get("Contents", []))

    def _takes_objects(self):
        with suppress(ClientError):
            self.client.create_bucket(Bucket="rubric")
        return self.client.put_object(Bucket="rubric", Key="ready", Body=b"yes")
