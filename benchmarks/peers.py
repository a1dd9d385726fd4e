"""mem0 and Chroma, storing to a folder, with Memline's embedder and with no language model."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from memline.ports.embedder import Embedder

_USER = "reader"


class Chroma:
    def __init__(self, folder: Path, embedder: Embedder) -> None:
        chromadb = import_module("chromadb")
        client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self._collection = client.create_collection(_USER, embedding_function=None, metadata={"hnsw:space": "cosine"})
        self._embedder = embedder

    def add(self, id: str, text: str) -> None:
        self._collection.add(ids=[id], documents=[text], embeddings=self._embedder.embed([text], "passage"))

    def query(self, text: str) -> list[str]:
        found = self._collection.query(query_embeddings=self._embedder.embed([text], "query"), n_results=10)
        return list(found["ids"][0])


class Mem0:
    """On its default store, local Qdrant, with BM25 on."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
        if not import_module("spacy.util").is_package("en_core_web_sm"):
            raise SystemExit("mem0's keyword search needs spaCy's en_core_web_sm; `make bench-speed` installs it")
        unused = {"provider": "openai", "config": {"api_key": "none", "openai_base_url": "http://127.0.0.1:1"}}
        store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": embedder.width}
        self._memory = import_module("mem0").Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._memory.embedding_model = _Mem0Embedder(embedder)
        # Given its stop words, the encoder has nothing to download.
        self._memory.vector_store._bm25_encoder = import_module("fastembed.sparse.bm25").Bm25(
            "Qdrant/bm25",
            cache_dir=str(folder),
            specific_model_path=str(folder),
            stopwords=import_module("spacy.lang.en.stop_words").STOP_WORDS,
        )

    def add(self, id: str, text: str) -> None:
        self._memory.add(text, user_id=_USER, metadata={"turn": id}, infer=False)

    def query(self, text: str) -> list[str]:
        found = self._memory.search(text, top_k=10, filters={"user_id": _USER})
        return [result["metadata"]["turn"] for result in found["results"]]

    def matches_keywords(self, text: str) -> bool:
        return bool(self._memory.vector_store.keyword_search(query=text, top_k=1, filters={"user_id": _USER}))


class _Mem0Embedder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> Any:
        return self._embedder.embed(texts, "passage").tolist()
