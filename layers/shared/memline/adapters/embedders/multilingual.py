"""The preset `multilingual`: paraphrase-multilingual-MiniLM-L12-v2, converted to int8 ONNX from its makers' weights."""

from collections.abc import Callable, Sequence
from pathlib import Path

from memline.adapters.embedders.model_files import converted_model, model_file
from memline.adapters.embedders.onnx import InputOptions, OnnxEmbedder

NAME = "paraphrase-multilingual-MiniLM-L12-v2-int8"

_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = {
    "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
}
_TOKENS = 128
"""What the model was trained on."""


def multilingual_files(folder: str | None = None) -> list[Path]:
    """Return the converted model and its tokenizer. The makers' files come from the folder, or else from the hub."""
    source = str(Path(folder).expanduser().absolute()) if folder else _REPOSITORY

    def file(name: str) -> Path:
        return model_file(source, name, _FILES[name], offline="use the embedder multilingual:FOLDER")

    def convert(target: Path) -> None:
        from memline.adapters.embedders.convert import convert_encoder

        convert_encoder(file("model.safetensors"), target)

    return [converted_model(f"multilingual-{_FILES['model.safetensors'][:12]}", convert), file("tokenizer.json")]


def multilingual_embedder(files: Callable[[], Sequence[Path]], threads: int) -> OnnxEmbedder:
    return OnnxEmbedder(NAME, 384, files, InputOptions(tokens=_TOKENS), threads, inline_budget=64)


if __name__ == "__main__":
    multilingual_files()  # Fetches and converts the model, for builds and tests.
