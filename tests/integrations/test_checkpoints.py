from dataclasses import dataclass
from typing import Never

import pytest
from agent_framework import Executor, WorkflowBuilder, WorkflowCheckpoint, WorkflowContext, handler, response_handler
from agent_framework.exceptions import WorkflowCheckpointException

from memline import InvalidInputError, UnavailableError
from memline.integrations.agent_framework import MemlineCheckpointStorage, MemlineHistoryProvider
from tests.integrations.agents import lines, new_agent

pytestmark = pytest.mark.anyio


@dataclass
class Fare:
    city: str


FARE = f"{Fare.__module__}:Fare"


class Search(Executor):
    runs = 0

    @handler
    async def search(self, city: str, ctx: WorkflowContext[str]) -> None:
        self.runs += 1
        ctx.set_state("price", 120)
        await ctx.send_message(city)


class Confirm(Executor):
    @handler
    async def ask(self, city: str, ctx: WorkflowContext) -> None:
        await ctx.request_info(city, bool)

    @response_handler
    async def book(self, city: str, agreed: bool, ctx: WorkflowContext[Never, str]) -> None:
        await ctx.yield_output(f"{city} for {ctx.get_state('price')}: {agreed}")


def booking(storage):
    search = Search("search")
    builder = WorkflowBuilder(name="booking", start_executor=search, checkpoint_storage=storage)
    return builder.add_edge(search, Confirm("confirm")).build(), search


def checkpoint(id, time="2030-01-01T12:00:00+00:00", workflow="w", **fields):
    return WorkflowCheckpoint(workflow, "signature", checkpoint_id=id, timestamp=time, **fields)


@pytest.fixture
def storage(memory):
    return MemlineCheckpointStorage(memory, "s", "job")


async def latest(storage):
    found = await storage.get_latest(workflow_name="w")
    return found and found.checkpoint_id


async def test_a_new_workflow_resumes_at_the_question_that_the_old_one_asked(memory, storage):
    (request,) = (await booking(storage)[0].run("Oslo")).get_request_info_events()
    reopened = MemlineCheckpointStorage(memory, "s", "job")
    workflow, search = booking(reopened)

    saved = await reopened.get_latest(workflow_name="booking")
    result = await workflow.run(checkpoint_id=saved.checkpoint_id, responses={request.request_id: True})

    assert (result.get_outputs(), search.runs) == (["Oslo for 120: True"], 0)
    chain = await reopened.list_checkpoints(workflow_name="booking")
    assert [c.previous_checkpoint_id for c in chain] == [None, *(c.checkpoint_id for c in chain[:-1])]


async def test_an_agent_in_a_workflow_resumes_at_its_pending_approval(memory, storage):
    def build():
        agent = new_agent(MemlineHistoryProvider(memory, "s"), name="booker")
        return WorkflowBuilder(name="w", start_executor=agent, checkpoint_storage=storage).build(), agent.client

    (request,) = (await build()[0].run("Book Oslo")).get_request_info_events()
    workflow, model = build()

    approval = {request.request_id: request.data.to_function_approval_response(True)}
    await workflow.run(checkpoint_id=await latest(storage), responses=approval)

    assert lines(model.received) == [
        "user: Book Oslo",
        "assistant: calls book_flight",
        "tool: Booked a flight to Oslo.",
    ]


async def test_the_latest_is_the_newest_instant_and_then_the_end_of_the_chain(storage):
    assert await latest(storage) is None
    await storage.save(checkpoint("a/child", previous_checkpoint_id="z parent"))
    await storage.save(checkpoint("z parent", "2030-01-01T12:00:00"))
    await storage.save(checkpoint("earlier", "2030-01-01T14:59:59.5+03:00"))
    await storage.save(checkpoint("elsewhere", "2031-01-01T00:00:00+00:00", workflow="w/2"))

    assert await storage.list_checkpoint_ids(workflow_name="w") == ["earlier", "a/child", "z parent"]
    assert await latest(storage) == "a/child"
    assert [await storage.delete("a/child") for _ in range(2)] == [True, False]
    assert await latest(storage) == "z parent"
    with pytest.raises(WorkflowCheckpointException, match="no checkpoint"):
        await storage.load("a/child")


async def test_saving_an_id_again_replaces_it_even_with_many_megabytes(storage):
    await storage.save(checkpoint("c"))
    large = checkpoint("c", "2030-01-02T00:00:00+00:00", state={"text": "x" * 5_000_000, "pair": (1, b"\xff")})

    await storage.save(large)

    assert await storage.list_checkpoints(workflow_name="w") == [large]


async def test_scopes_do_not_see_each_other(memory, storage):
    await storage.save(checkpoint("c"))

    for other in (MemlineCheckpointStorage(memory, "s", "job/id"), MemlineCheckpointStorage(memory, "other", "job")):
        assert (await latest(other), await other.delete("c")) == (None, False)
    assert await latest(storage) == "c"


async def test_only_allowed_classes_are_saved_and_loaded(memory, storage):
    trusting = MemlineCheckpointStorage(memory, "s", "job", allowed_checkpoint_types=[FARE])
    for value in (Fare("Oslo"), lambda: None):
        with pytest.raises(WorkflowCheckpointException):
            await storage.save(checkpoint("c", state={"fare": value}))
    assert await memory.files.list("s") == []

    await trusting.save(checkpoint("c", state={"fare": Fare("Oslo")}))

    assert (await trusting.load("c")).state == {"fare": Fare("Oslo")}
    with pytest.raises(WorkflowCheckpointException, match="Fare"):
        await latest(storage)


@pytest.mark.parametrize("failing", [1, 2])
async def test_an_interrupted_save_leaves_the_earlier_checkpoint_as_the_latest(backend, storage, failing):
    await storage.save(checkpoint("old"))
    backend.store.fail_commit(failing)

    with pytest.raises(UnavailableError):
        await storage.save(checkpoint("new", previous_checkpoint_id="old"))

    assert (await latest(storage), await storage.list_checkpoint_ids(workflow_name="w")) == ("old", ["old"])


@pytest.mark.parametrize("content", [b"{", b"{}", b"[]"])
async def test_a_damaged_checkpoint_is_not_taken_for_a_missing_one(memory, storage, content):
    await storage.save(checkpoint("c"))
    (file,) = [file for file in await memory.files.list("s") if file.size]
    await memory.files.put("s", file.key, content)

    with pytest.raises(WorkflowCheckpointException, match="damaged"):
        await latest(storage)


async def test_an_outage_is_not_a_missing_checkpoint(unreachable):
    storage = MemlineCheckpointStorage(unreachable, "s", "job")

    for call in (latest(storage), storage.load("c"), storage.list_checkpoints(workflow_name="w"), storage.delete("c")):
        with pytest.raises(UnavailableError):
            await call


@pytest.mark.parametrize("option", [{"scope": ""}, {"scope": 7}, {"allowed_checkpoint_types": FARE}], ids=str)
def test_a_bad_option_is_refused_by_name(unreachable, option):
    with pytest.raises(InvalidInputError) as refusal:
        MemlineCheckpointStorage(unreachable, "s", **{"scope": "job"} | option)

    assert [refusal.value.field] == list(option)
