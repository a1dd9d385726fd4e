"""Bodies that are too large for a DynamoDB item, in S3."""

from typing import Any

from botocore.exceptions import ClientError

from memline.adapters.aws.clients import error_code, translated
from memline.domain.errors import UnavailableError


def _prefix(partition: str) -> str:
    return f"bodies/{partition.replace('|', '/')}/"


class S3Bodies:
    """Stores large bodies as S3 objects. Each is named after its item's revision, so it never changes."""

    def __init__(self, client: Any, bucket: str) -> None:
        self._client, self._bucket = client, bucket

    def put(self, partition: str, revision: str, body: bytes) -> None:
        with translated("S3", "store_unavailable"):
            self._client.put_object(Bucket=self._bucket, Key=_prefix(partition) + revision, Body=body)

    def get(self, partition: str, revision: str) -> bytes | None:
        with translated("S3", "store_unavailable"):
            try:
                return bytes(
                    self._client.get_object(Bucket=self._bucket, Key=_prefix(partition) + revision)["Body"].read()
                )
            except ClientError as error:
                if error_code(error) == "NoSuchKey":
                    return None
                raise

    def delete(self, partition: str, revision: str) -> None:
        with translated("S3", "store_unavailable"):
            self._client.delete_object(Bucket=self._bucket, Key=_prefix(partition) + revision)

    def purge(self, partition: str) -> None:
        with translated("S3", "store_unavailable"):
            while found := self._client.list_objects_v2(Bucket=self._bucket, Prefix=_prefix(partition)).get("Contents"):
                objects = [{"Key": entry["Key"]} for entry in found]
                if errors := self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": objects}).get(
                    "Errors"
                ):
                    raise UnavailableError(f"S3 answered {errors[0].get('Code')}", code="store_unavailable")
