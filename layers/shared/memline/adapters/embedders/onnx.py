"""Sentence models in ONNX, run in this process."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import regex
from cachetools import LRUCache

from memline.adapters.embedders.caching import EmbedderSetupError
from memline.adapters.embedders.model_files import file_hash, model_file
from memline.domain.digest import digest
from memline.domain.limits import KIB, MIB
from memline.domain.ranking.word_vectors import WordVectors
from memline.domain.text.languages import is_other_than_english
from memline.domain.text.passages import split_passages
from memline.domain.vectors import Vectors, unit
from memline.forking import ForkAware, delay_forks
from memline.ports.embedder import Purpose

DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DEFAULT_FILES = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}

_SPARE_TOKENS = 8
"""A passage that starts inside a word can need a few more tokens than it had in the whole text."""

_SECONDS_BETWEEN_LOADS = 30
_UNKNOWN_TOKENS = ("[UNK]", "<unk>")
_WORD_VECTOR_BYTES = 32 * MIB
"""Enough for what the indexer embeds at once."""

NOT_LATIN = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")
"""A letter of another script than the Latin one."""

_READ_OF_OTHER_LANGUAGES = 0.75
"""An English model has tokens for Spanish or German, and knows their names and borrowed words."""


@dataclass(frozen=True)
class InputOptions:
    """How a model wants its text."""

    tokens: int = 256
    pooling: str = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""
    english_only: bool = False
    word_vectors: bool = True


def load_onnx(model: Path, tokenizer_file: Path, threads: int) -> tuple[Any, Any]:
    """Return a session, and a tokenizer that neither pads nor cuts."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reports usage to its makers unless told not to.
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(str(tokenizer_file))
    except Exception as error:  # Neither library has a base class for its errors.
        raise EmbedderSetupError(f"could not load the model {model}: {error}") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a caller's text is text.
    return session, tokenizer


class LazyModel(ForkAware):
    """Loads on first use, so that writes and keyword queries never wait for it."""

    def __init__(self, files: Callable[[], Sequence[Path]], threads: int) -> None:
        super().__init__()
        self._files, self._threads = files, threads
        self._loaded: tuple[Any, Any] | None = None
        self._failure: tuple[float, str] | None = None
        self._lock = threading.Lock()

    @contextmanager
    def in_use(self) -> Iterator[tuple[Any, Any]]:
        """Lend the session and the tokenizer. Do not keep them: a fork unloads the model."""
        with delay_forks():
            yield self._load()

    def release_before_fork(self) -> None:
        self._loaded = None

    def _load(self) -> tuple[Any, Any]:
        with self._lock:
            if self._loaded is None:
                if self._failure and time.monotonic() < self._failure[0]:
                    raise EmbedderSetupError(self._failure[1])
                try:
                    model, tokenizer = self._files()
                    self._loaded = load_onnx(model, tokenizer, self._threads)
                except EmbedderSetupError as error:
                    self._failure = time.monotonic() + _SECONDS_BETWEEN_LOADS, error.message
                    raise
            return self._loaded


class OnnxEmbedder:
    batch = 1
    """One at a time, because a quantized model scales a batch as a whole, and a vector would depend on the others."""

    def __init__(
        self,
        name: str,
        width: int,
        files: Callable[[], Sequence[Path]],
        input_options: InputOptions,
        threads: int,
        inline_budget: int = 128,
    ) -> None:
        self.name, self.width, self.inline_budget = name, width, inline_budget
        self._model, self._input_options = LazyModel(files, threads), input_options
        self._word_vectors: LRUCache[str, WordVectors | None] = LRUCache(_WORD_VECTOR_BYTES, _size)
        """Those of the latest passages, by the text's hash."""
        self._lock = threading.Lock()

    @cached_property
    def _inputs(self) -> list[str]:
        with self._model.in_use() as (session, _):
            return [node.name for node in session.get_inputs()]

    def split(self, text: str) -> list[str]:
        input_options = self._input_options
        room = (
            input_options.tokens
            - _SPARE_TOKENS
            - max(len(input_options.query_prefix), len(input_options.passage_prefix)) // 2
        )
        if text.isascii() and len(text) <= room:
            return [text]
        with self._model.in_use() as (_, tokenizer):
            return split_passages(text, tokenizer.encode(text, add_special_tokens=False).offsets, room)

    def readable_share(self, text: str) -> float:
        share = 1.0 if text.isascii() else 1 - self._unread_characters(text) / max(len("".join(text.split())), 1)
        if self._input_options.english_only and is_other_than_english(text):
            share *= _READ_OF_OTHER_LANGUAGES
        return max(share, 0.0)

    def _unread_characters(self, text: str) -> int:
        """Count those of unknown tokens and, for an English model, those of scripts that it can only spell out."""
        with self._model.in_use() as (_, tokenizer):
            encoded = tokenizer.encode(text, add_special_tokens=False)
            unknown = {tokenizer.token_to_id(name) for name in _UNKNOWN_TOKENS}
        spans = zip(encoded.ids, encoded.offsets, strict=True)
        unread = {place for token, (start, end) in spans if token in unknown for place in range(start, end)}
        if self._input_options.english_only:
            unread.update(found.start() for found in NOT_LATIN.finditer(text))
        return len(unread)

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        with self._model.in_use() as (session, tokenizer):
            return np.array([self._run(session, tokenizer, passage, purpose)[0] for passage in passages], np.float32)

    def word_vectors(self, passage: str, purpose: Purpose) -> WordVectors | None:
        with self._lock, suppress(KeyError):
            return self._word_vectors[digest(purpose, passage)]
        with self._model.in_use() as (session, tokenizer):
            return self._run(session, tokenizer, passage, purpose)[1]

    def _run(self, session: Any, tokenizer: Any, passage: str, purpose: Purpose) -> tuple[Vectors, WordVectors | None]:
        options = self._input_options
        prefix = options.query_prefix if purpose == "query" else options.passage_prefix
        encoded = tokenizer.encode(prefix + passage)
        tokens = encoded.ids
        ids = np.array([tokens[:-1][: options.tokens - 1] + tokens[-1:]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            output = session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        except Exception as error:
            raise EmbedderSetupError(f"{self.name} did not run ({type(error).__name__}); check its `tokens`") from error
        by_word = None
        # Only under mean pooling is a token's vector in the same space as a passage's.
        if options.word_vectors and output.ndim == 2 and options.pooling != "cls":
            unknown = {tokenizer.token_to_id(name) for name in _UNKNOWN_TOKENS}
            spans = [
                (0, 0) if token in unknown else (max(start - len(prefix), 0), max(end - len(prefix), 0))
                for token, (start, end) in zip(tokens[: len(output) - 1], encoded.offsets, strict=False)
            ]
            by_word = WordVectors.of(passage, spans, output)
        if output.ndim == 2:
            output = output[0] if options.pooling == "cls" else output.mean(axis=0)
        with self._lock:
            self._word_vectors[digest(purpose, passage)] = by_word
        return unit(output), by_word


def _size(word_vectors: WordVectors | None) -> int:
    return min(KIB + (word_vectors.vectors.nbytes if word_vectors else 0), _WORD_VECTOR_BYTES)


def default_embedder(folder: str | None, threads: int, *, word_vectors: bool = True) -> OnnxEmbedder:
    def files() -> list[Path]:
        source = str(Path(folder).expanduser().absolute()) if folder else DEFAULT_REPOSITORY
        return [model_file(source, name, sha256) for name, sha256 in DEFAULT_FILES.items()]

    options = InputOptions(english_only=True, word_vectors=word_vectors)
    return OnnxEmbedder("all-MiniLM-L6-v2-int8", 384, files, options, threads)


def other_embedder(
    source: str, file: str, width: int | None, input_options: InputOptions, threads: int
) -> OnnxEmbedder:
    """Return an embedder for any ONNX model. Its name holds the file's hash, so it can move and a change is noticed."""
    model, tokenizer = model_file(source, file), model_file(source, "tokenizer.json")
    width = width or json.loads(model_file(source, "config.json").read_bytes()).get("hidden_size")
    if not isinstance(width, int):
        raise EmbedderSetupError(f"the config.json of {source} has no hidden_size; add ?width=N to the embedder")
    identity = digest(file_hash(model), input_options.pooling, input_options.query_prefix, input_options.passage_prefix)
    return OnnxEmbedder(f"onnx-{identity[:12]}", width, lambda: (model, tokenizer), input_options, threads)
