"""Finds a model's files: in a folder, in the Hugging Face cache, or on the hub."""

# A worker may first load a model while the program exits. The hub's client needs this, and cannot import it then.
import concurrent.futures.thread  # noqa: F401
import hashlib
import logging
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memline.adapters.embedders.caching import EmbedderSetupError

_OFFLINE = "name a folder in MEMLINE_MODEL_DIR or use the embedder `hashing`"

logger = logging.getLogger(__name__)


def model_file(source: str, name: str, sha256: str | None = None, *, offline: str = _OFFLINE) -> Path:
    """Return a file of a folder or a hub repository. It is downloaded once, and from then on needs no network."""
    path = _in_folder(Path(source).expanduser(), name) if _is_folder(source) else _from_hub(source, name, offline)
    if sha256 and file_hash(path) != sha256:
        raise EmbedderSetupError(f"{path} is not the expected file: its SHA-256 should be {sha256}")
    return path


def converted_model(name: str, convert: Callable[[Path], None]) -> Path:
    """Return a model in ONNX. It is converted once, and kept in the user's cache."""
    from platformdirs import user_cache_path

    return written_once(user_cache_path("memline") / f"{name}-int8.onnx", convert)


def written_once(path: Path, write: Callable[[Path], None]) -> Path:
    """Return the file, having it written first if it is missing. Another process never sees half of it."""
    if not path.is_file():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                write(Path(folder, path.name))
                Path(folder, path.name).replace(path)
        except OSError as error:
            raise EmbedderSetupError(f"could not write {path}: {error.strerror}") from error
    return path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_folder(source: str) -> bool:
    return source.count("/") != 1 or source.startswith((".", "/", "~")) or Path(source).is_dir()


def _in_folder(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / Path(name).name):
        if path.is_file():
            return path
    raise EmbedderSetupError(f"the model folder {folder} has no {name}")


def _in_hub_cache(repository: str, name: str) -> Path | None:
    """Follow the cache's documented layout. The hub's own function takes a tenth of a second to import."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    with suppress(OSError):
        if (path := folder / "snapshots" / (folder / "refs/main").read_text() / name).is_file():
            return path
    return None


def _from_hub(repository: str, name: str, offline: str) -> Path:
    if cached := _in_hub_cache(repository, name):
        return cached
    from huggingface_hub import hf_hub_download

    try:
        logger.info("Downloading %s of %s, once", name, repository)
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # The hub's client raises its HTTP library's errors too, and that library varies.
        raise EmbedderSetupError(
            f"could not download {name} of {repository} from Hugging Face ({type(error).__name__}); "
            f"without a network, {offline}"
        ) from error
