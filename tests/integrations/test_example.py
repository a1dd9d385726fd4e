"""examples/multi_turn.py, a process a turn, against `memline serve` and `make stack` with the real model."""

import os
import sys

import pytest

import memline
from infra.stack.processes import ROOT, run
from tests.support.servers import printing_server, url_and_key

pytestmark = pytest.mark.slow


@pytest.fixture
def server(request, backend_name, tmp_path):
    if backend_name == "embedded":
        started = printing_server(["memline", "serve", "--data", tmp_path, "--port", "0"], "Serving")
    else:
        request.getfixturevalue("aws_endpoint")
        opensearch_url = request.getfixturevalue("opensearch_url")
        started = printing_server(["infra.stack", "--port", "0"], "Ready", OPENSEARCH_URL=opensearch_url)
    with started as (_, printed):
        yield url_and_key(printed)


def test_each_process_carries_on_where_the_last_one_ended(server):
    def process(*arguments):
        environment = os.environ | dict(zip(("MEMLINE_URL", "MEMLINE_API_KEY"), server, strict=True))
        return run([sys.executable, "-m", "examples.multi_turn", *arguments], cwd=ROOT, env=environment).splitlines()

    assert process("My name is Noor", "The weather in Tallinn?")[-1] == "Assistant: It is snowing in Tallinn."
    assert process("Book a flight to Tallinn")[-1] == "Assistant: May I call book_flight? (yes or no)"
    assert process("yes")[-1] == "Assistant: Booked a flight to Tallinn."

    assert process("--show", "How did I begin?") == [
        "User: How did I begin?",
        "  | user: My name is Noor",
        "  | assistant: You began with: My name is Noor",
        "  | user: The weather in Tallinn?",
        "  | assistant: calls get_weather",
        "  | tool: It is snowing in Tallinn.",
        "  | assistant: It is snowing in Tallinn.",
        "  | user: Book a flight to Tallinn",
        "  | assistant: calls book_flight",
        "  | tool: Booked a flight to Tallinn.",
        "  | assistant: Booked a flight to Tallinn.",
        "  | user: How did I begin?",
        "Assistant: You began with: My name is Noor",
    ]
    with memline.Client(*server) as client:
        assert client.query("noor", "What is she called?").hits[0].content == "My name is Noor"
