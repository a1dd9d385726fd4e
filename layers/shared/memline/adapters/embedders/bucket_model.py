"""A model that is too large for a function's package. It lies in the stack's bucket, and is fetched on first use."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from botocore.exceptions import ClientError

from memline.adapters.aws.clients import error_code, translated
from memline.adapters.embedders.caching import EmbedderSetupError
from memline.adapters.embedders.model_files import written_once

_FILES = ("model.onnx", "tokenizer.json")


class BucketModel:
    def __init__(self, client: Any, bucket: str, name: str) -> None:
        self._client, self._bucket, self._prefix = client, bucket, f"models/{name}/"

    def files(self) -> list[Path]:
        """Return the model and its tokenizer, in the folder for temporary files."""
        folder = Path(tempfile.gettempdir(), self._bucket, self._prefix)
        return [written_once(folder / name, partial(self._download, name)) for name in _FILES]

    def is_stored(self) -> bool:
        with translated("S3", "store_unavailable"):
            listed = self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix).get("Contents", ())
        return {found["Key"] for found in listed} >= {self._prefix + name for name in _FILES}

    def store(self, files: list[Path]) -> None:
        for name, path in zip(_FILES, files, strict=True):
            with translated("S3", "store_unavailable"), path.open("rb") as file:
                self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=file)

    def missing(self) -> EmbedderSetupError:
        return EmbedderSetupError(f"the bucket lacks {self._prefix}; `memline reembed --stack NAME` puts it there")

    def _download(self, name: str, target: Path) -> None:
        with translated("S3", "embedder_unavailable"), target.open("wb") as file:
            try:
                shutil.copyfileobj(self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"], file)
            except ClientError as error:
                if error_code(error) == "NoSuchKey":
                    raise self.missing() from error
                raise
