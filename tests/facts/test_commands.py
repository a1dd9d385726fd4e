"""The command and the async client, on a real folder with its workers running."""

import asyncio
import json

import pytest
from click.testing import CliRunner

import memline
from memline.cli import memline as command
from tests.support.chat import scripted_model
from tests.support.facts import by_rule, turn


@pytest.fixture
def scripted(tmp_path):
    with memline.connect(tmp_path, embedder="hashing") as client:
        client.add("default", [turn("a", "I live in Oslo.")], wait=True)
    with scripted_model() as model:
        model.otherwise = by_rule
        yield model


@pytest.fixture
def run(scripted, tmp_path):
    def run(*arguments, ok=True):
        environment = {"MEMLINE_DATA": str(tmp_path), "MEMLINE_CHAT_MODEL": scripted.setting}
        result = CliRunner().invoke(command, arguments, env=environment)
        assert (result.exit_code == 0) == ok, result.output
        return result.output

    return run


def test_a_backfill_fails_visibly_and_is_retried(run, scripted):
    scripted.will(*["Not JSON."] * 3)
    assert "Instructions: Homes only." in run("facts", "enable", "--instructions", "Homes only.")

    assert "0 turns pending, 1 failed" in run("facts", "backfill")
    assert "not JSON" in run("failed", "list")
    assert "facts failed" in run("stats")
    assert "Retrying 1 memory" in run("failed", "retry")
    assert "0 turns pending, 0 failed" in run("facts", "backfill")

    assert "I live in Oslo, for a fact." in run("history", "a")
    run("facts", "disable")
    assert json.loads(run("facts", "status", "--json"))["enabled"] is False


def test_a_backfill_does_not_wait_for_a_model_that_is_misconfigured(run, scripted):
    scripted.otherwise = (401, "no")
    run("facts", "enable")

    assert "answered 401" in run("facts", "backfill", ok=False)


def test_a_fact_is_out_of_the_folders_files_once_its_source_is_forgotten_and_the_folder_closed(run, tmp_path):
    run("facts", "enable")
    run("facts", "backfill")
    run("forget", "a")

    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"Oslo" in path.read_bytes()]


def test_the_async_client_has_the_same_calls(scripted, tmp_path):
    async def main():
        async with memline.connect_async(tmp_path, chat_model=scripted.setting) as client:
            await client.facts.enable("default")
            status = await client.facts.backfill("default")
            while status.backfilling or status.pending:
                await asyncio.sleep(0.02)
                status = await client.facts.status("default")
            return await client.history("default", "a")

    assert [fact.quotes for fact in asyncio.run(main()).facts] == [["I live in Oslo"]]
