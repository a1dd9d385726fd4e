"""Downloads the default model for builds and tests, and copies it to a folder if one is given."""

import shutil
import sys
from pathlib import Path

from memline.adapters.embedders.model_files import model_file
from memline.adapters.embedders.onnx import DEFAULT_FILES, DEFAULT_REPOSITORY


def fetch(folder: Path | None) -> None:
    for name, sha256 in DEFAULT_FILES.items():
        path = model_file(DEFAULT_REPOSITORY, name, sha256)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / Path(name).name)


if __name__ == "__main__":
    fetch(Path(sys.argv[1]) if sys.argv[1:] else None)
