"""Embedding with the service's model. The arguments that chose a model are accepted and have no effect."""

from collections.abc import Iterable

import numpy as np

from memline.domain.vectors import Vectors
from memline.integrations.agentmemory.client import get_client


def check_model(model_name: str = "all-MiniLM-L6-v2", model_path: object = None) -> str:
    """Make sure that the model is ready, and return its name."""
    return get_client().memline.embed("any").embedder


def infer_embeddings(documents: Iterable[str], model_path: object = None, batch_size: int = 32) -> Vectors:
    """Return a row for each text."""
    return np.array([get_client().memline.embed(text).vector for text in documents], dtype=np.float32)
