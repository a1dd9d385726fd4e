"""A space as a vector store. LangChain runs these methods in a thread for their async twins."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Self

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.vectorstores import VectorStore

from memline.client.clients import Client
from memline.domain.errors import InvalidInputError
from memline.domain.memory import Memory
from memline.integrations import tools
from memline.integrations.binding import checked_blocking
from memline.integrations.filters import FilterDict, over_metadata
from memline.integrations.nearest import nearest
from memline.integrations.recall import BUDGET_TOKENS, K, noted
from memline.wire.problems import validate
from memline.wire.queries import QueryRequest


class MemlineVectorStore(VectorStore):
    """The memories of `space` as documents. Scores are cosines, and a `filter` is MongoDB-style, over metadata.

    Without `embedding`, the service embeds. With one, the space keeps to its vectors, and refuses a store that gives
    another `embedding_name`. `mode="hybrid"` ranks by words as well as by meaning.
    """

    def __init__(
        self,
        client: Client,
        space: str,
        embedding: Embeddings | None = None,
        *,
        embedding_name: str = "supplied",
        mode: Literal["vector", "hybrid"] = "vector",
    ) -> None:
        if mode not in ("vector", "hybrid"):
            raise InvalidInputError("must be vector or hybrid", field="mode")
        self._client, self._space = checked_blocking(client, space)
        self._embedding, self._mode = embedding, mode
        self._embedder = None if embedding is None else embedding_name

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        """Return a store that holds the texts. The keyword arguments, `client` and `space` among them, are its own."""
        store = cls(embedding=embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @classmethod
    def from_documents(cls, documents: list[Document], embedding: Embeddings | None = None, **kwargs: Any) -> Self:
        return super().from_documents(documents, embedding, **kwargs)  # type: ignore[arg-type]

    @property
    def embeddings(self) -> Embeddings | None:
        return self._embedding

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Store the texts and return their ids, in order. A known id is replaced."""
        _refuse(kwargs.keys() - {"batch_size"})  # LangChain's indexing passes it. The client makes its own batches.
        if isinstance(texts, str):
            raise InvalidInputError("must be a list of texts, not one text", field="texts")
        memories: list[dict[str, Any]] = [{"content": text} for text in texts]
        _set_each(memories, "metadata", metadatas or None, "metadatas")
        _set_each(memories, "id", ids, "ids")
        if self._embedding is not None and memories:
            vectors = self._embedding.embed_documents([memory["content"] for memory in memories])
            _set_each(memories, "vector", vectors, "embedding")
        return self._client.add(self._space, memories, embedder=self._embedder).ids

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return list(map(_document, self._client.get(self._space, ids)))

    def delete(self, ids: list[str] | None = None, *, filter: FilterDict | None = None, **kwargs: Any) -> bool:
        """Delete by ids or by a filter. With neither it refuses, where some stores delete everything."""
        _refuse(kwargs)
        if (ids is None) == (not filter):
            raise InvalidInputError("give either ids or a filter; to delete everything, erase the space", field="ids")
        self._client.forget(self._space, ids, filter=over_metadata(filter))
        return True

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return _documents(self._search(query, k, **kwargs))

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[Document, float]]:
        return self._search(query, k, **kwargs)

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        return _documents(self._search(embedding, k, **kwargs))

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return _documents(self._search(query, k, {"fetch_k": fetch_k, "lambda": lambda_mult}, **kwargs))

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return _documents(self._search(embedding, k, {"fetch_k": fetch_k, "lambda": lambda_mult}, **kwargs))

    def as_search_tool(
        self, name: str = "recall", *, k: int = K, filter: FilterDict | None = None, budget_tokens: int = BUDGET_TOKENS
    ) -> BaseTool:
        """Return a tool for an agent. Unlike LangChain's retriever tool, it hands over the texts as quoted data."""
        options: dict[str, Any] = {"k": k, "filter": over_metadata(filter), "budget_tokens": budget_tokens}
        validate(QueryRequest, {"text": "any", **options})

        def recall(query: tools.Question) -> str:
            if self._embedding is None:
                return tools.for_model(noted(self._client.recall(self._space, query, **options)), budget_tokens)
            vector = self._embedding.embed_query(query)  # Only a query takes the caller's own vectors.
            return tools.for_model(noted(self._client.query(self._space, query, vector=vector, **options)))

        return StructuredTool.from_function(recall, name=name, description=tools.RECALL)

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: min(max(cosine, 0.0), 1.0)

    def _search(
        self,
        query: str | list[float],
        k: int,
        mmr: dict[str, float] | None = None,
        /,
        *,
        filter: FilterDict | None = None,
        score_threshold: float | None = None,
        **unknown: Any,
    ) -> list[tuple[Document, float]]:
        _refuse(unknown)
        text, vector = (query, None) if isinstance(query, str) else (None, query)
        if text is not None and self._embedding is not None:
            vector = self._embedding.embed_query(text)
        options = {"k": k, "mode": self._mode, "mmr": mmr, "min_similarity": score_threshold}
        found = nearest(self._client, self._space, text, vector=vector, filter=over_metadata(filter), **options)
        return [(_document(hit), cosine) for hit, cosine in found]


def _refuse(unknown: Iterable[str]) -> None:
    """Refuse unknown options, so that another store's `where` or `namespace` is not silently dropped."""
    for name in unknown:
        raise InvalidInputError("unknown option", code="unknown_field", field=name)


def _set_each(memories: list[dict[str, Any]], name: str, values: Sequence[Any] | None, field: str) -> None:
    if values is None:
        return
    if len(values) != len(memories):
        raise InvalidInputError(f"has {len(values)} items for {len(memories)} texts", field=field)
    for memory, value in zip(memories, values, strict=True):
        memory[name] = value


def _document(memory: Memory) -> Document:
    return Document(id=memory.id, page_content=memory.content, metadata=memory.metadata)


def _documents(scored: Iterable[tuple[Document, float]]) -> list[Document]:
    return [document for document, _ in scored]
