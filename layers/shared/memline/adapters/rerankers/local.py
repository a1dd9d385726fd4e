"""ms-marco-MiniLM-L6-v2, a cross-encoder, run in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memline.adapters.embedders.model_files import converted_model, model_file
from memline.adapters.embedders.onnx import NOT_LATIN, LazyModel
from memline.domain.errors import UnavailableError
from memline.domain.text.languages import is_other_than_english

_REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"

_FILES = {
    "model.safetensors": "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    "tokenizer.json": "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
}
_QUERY_TOKENS = 64
_TEXT_TOKENS = 256
_MOST_NOT_LATIN = 0.2
"""The share of an English text's letters that may be in another script, such as those of a name."""


class LocalReranker:
    def __init__(self, folder: str | None, threads: int) -> None:
        source = str(Path(folder).expanduser().absolute()) if folder else _REPOSITORY
        self._model = LazyModel(lambda: (_converted_model(source), _file(source, "tokenizer.json")), threads)

    def judge(self, query: str, texts: Sequence[str]) -> list[float]:
        """Decline other languages than English, in which the model's opinion makes the order worse."""
        if _is_unreadable(query) or sum(map(_is_unreadable, texts)) > len(texts) / 2:
            raise UnavailableError("the local reranker reads only English; see MEMLINE_RERANKER")
        with self._model.in_use() as (session, tokenizer):
            *asked, separator = tokenizer.encode(query).ids
            asked = [*asked[:_QUERY_TOKENS], separator]
            read = (tokenizer.encode(text, add_special_tokens=False).ids[:_TEXT_TOKENS] for text in texts)
            # One at a time: a quantized model scales a batch as a whole, so a score would depend on its neighbours.
            return [_odds(session, asked, [*tokens, separator]) for tokens in read]


def _is_unreadable(text: str) -> bool:
    other_script = len(NOT_LATIN.findall(text)) > _MOST_NOT_LATIN * sum(map(str.isalpha, text))
    return other_script or is_other_than_english(text)


def _odds(session: Any, query: list[int], text: list[int]) -> float:
    inputs = {"tokens": [query + text], "segments": [[0] * len(query) + [1] * len(text)]}
    try:
        return float(session.run(None, {name: np.array(ids, np.int32) for name, ids in inputs.items()})[0].item())
    except Exception as error:  # ONNX Runtime has no base class for its errors.
        raise UnavailableError(f"the reranker did not run ({type(error).__name__})") from error


def _file(source: str, name: str) -> Path:
    return model_file(source, name, _FILES[name], offline="set MEMLINE_RERANKER to local:FOLDER")


def _converted_model(source: str) -> Path:
    def convert(target: Path) -> None:
        from memline.adapters.embedders.convert import convert_classifier

        convert_classifier(_file(source, "model.safetensors"), target)

    return converted_model(f"reranker-{_FILES['model.safetensors'][:12]}", convert)


if __name__ == "__main__":
    LocalReranker(None, 1).judge("Fetches and converts the model, for builds and tests", [])
