"""LangChain's own tests of a vector store. test_langchain.py runs them in their environment, against a server."""

import secrets

import pytest
from langchain_tests.integration_tests import VectorStoreIntegrationTests

import memline
from memline.integrations.langchain import MemlineVectorStore


class TestWithTheCallersEmbedder(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self):
        with memline.connect() as client:
            yield MemlineVectorStore(client, secrets.token_hex(8), self.get_embeddings())
