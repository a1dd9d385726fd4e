"""The inbox, as a prefix of the bucket."""

from contextlib import closing
from typing import Any

from botocore.exceptions import ClientError

from memline.adapters.aws.clients import error_code, translated
from memline.domain.time import SECOND, to_micros
from memline.ports.inbox import Dropped


class S3Inbox:
    def __init__(self, client: Any, bucket: str) -> None:
        self._client, self._bucket = client, bucket

    def read(self, key: str, most: int) -> Dropped | None:
        with translated("S3", "store_unavailable"):
            try:
                found = self._client.get_object(Bucket=self._bucket, Key=key)
            except ClientError as error:
                if error_code(error) == "NoSuchKey":
                    return None
                raise
            with closing(found["Body"]) as body:
                content = body.read() if (size := found["ContentLength"]) <= most else b""
        # S3 gives the time in whole seconds.
        return Dropped(key, found["ETag"], to_micros(found["LastModified"]) + SECOND, size, content)

    def remove(self, file: Dropped) -> None:
        with translated("S3", "store_unavailable"):
            try:
                self._client.delete_object(Bucket=self._bucket, Key=file.key, IfMatch=file.tag)
            except ClientError as error:
                if error_code(error) not in ("PreconditionFailed", "NoSuchKey"):
                    raise
