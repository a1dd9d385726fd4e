import re

import pytest
from agent_framework import CompactionProvider, Content, Message, SlidingWindowStrategy

from examples.scripted_model import ScriptedModel
from memline import ConfigurationError, InvalidInputError, UnavailableError
from memline.integrations.agent_framework import MemlineHistoryProvider, thread_name
from memline.wire.fields import check_name
from tests.integrations.agents import lines, new_agent, say
from tests.support.shorthand import said

pytestmark = pytest.mark.anyio

HELLO = ["user: Hello", "assistant: You began with: Hello"]
WEATHER = [
    "user: The weather in Oslo?",
    "assistant: calls get_weather",
    "tool: It is snowing in Oslo.",
    "assistant: It is snowing in Oslo.",
]
AGAIN = ["user: Again", "assistant: You began with: Hello"]


@pytest.fixture
def history(memory):
    return MemlineHistoryProvider(memory, "s")


@pytest.fixture(params=[False, True], ids=["per run", "per model call"])
def agent(request, history):
    return new_agent(history, require_per_service_call_history_persistence=request.param)


@pytest.mark.parametrize("stream", [False, True])
async def test_the_model_receives_the_whole_history_once(agent, history, stream):
    for text in ("Hello", "The weather in Oslo?", "Again"):
        await say(agent, text, stream=stream)

    assert lines(agent.client.received) == [*HELLO, *WEATHER, "user: Again"]
    assert lines(await history.get_messages("t")) == HELLO + WEATHER + AGAIN
    assert await history.get_messages("another") == []


async def test_a_history_of_many_pages_comes_back_exactly(history):
    parts = [Content.from_text("猫\x00"), Content.from_data(bytes(range(256)) * 400, "image/png")]
    odd = Message("user", parts, author_name="Noor", message_id="m", additional_properties={"n": 1.0, "t": True})
    messages = [odd, *(Message("user", [str(number)]) for number in range(1100))]

    await history.save_messages("t", messages)

    assert repr([m.to_dict() for m in await history.get_messages("t")]) == repr([m.to_dict() for m in messages])


@pytest.mark.parametrize(
    "resent",
    [slice(None), slice(2, None), (0, 1, 2, 5)],
    ids=["everything", "the last turn", "only what a chat window shows"],
)
async def test_a_conversation_that_is_sent_again_is_not_doubled(agent, history, resent):
    for text in ("Hello", "The weather in Oslo?"):
        await say(agent, text)
    earlier = await history.get_messages("t")
    earlier = earlier[resent] if isinstance(resent, slice) else [earlier[position] for position in resent]

    await say(agent, [*earlier, Message("user", ["Again"])])

    assert lines(agent.client.received) == [*HELLO, *WEATHER, "user: Again"]
    assert lines(await history.get_messages("t")) == HELLO + WEATHER + AGAIN


async def test_words_that_are_said_again_are_kept(agent, history):
    for _ in range(3):
        await say(agent, "Hello")

    assert lines(await history.get_messages("t")) == HELLO * 3


async def test_a_conversation_from_elsewhere_is_taken_in_whole(agent, history):
    await say(agent, "Hello")

    await say(agent, [Message("user", ["Hello"]), Message("assistant", ["Tere"]), Message("user", ["Again"])])

    assert lines(await history.get_messages("t")) == [*HELLO, "user: Hello", "assistant: Tere", *AGAIN]


async def test_a_second_provider_keeps_its_own_single_copy(memory, history):
    audit = MemlineHistoryProvider(memory, "s", source_id="audit", load_messages=False)
    await say(new_agent(history, audit), "Hello")
    await say(new_agent(audit), [*await history.get_messages("t"), Message("user", ["Again"])])

    assert lines(await history.get_messages("t")) == HELLO
    await memory.threads.delete("s", thread_name("t"))
    assert lines(await audit.get_messages("t")) == HELLO + AGAIN


async def test_compaction_trims_the_prompt_and_not_the_thread(history):
    agent = new_agent(history, CompactionProvider(before_strategy=SlidingWindowStrategy(keep_last_groups=2)))

    for text in ("One", "Two", "Three"):
        await say(agent, text)

    assert [message.text for message in agent.client.received if message.role == "user"] == ["Two", "Three"]
    assert len(await history.get_messages("t")) == 6


async def test_an_outage_raises_before_the_model_is_called(unreachable):
    agent = new_agent(MemlineHistoryProvider(unreachable, "s"))

    with pytest.raises(UnavailableError):
        await say(agent, "Hello")

    assert agent.client.received == []


@pytest.mark.parametrize("stream", [False, True])
async def test_a_turn_that_cannot_be_stored_raises_and_leaves_no_part(backend, history, stream):
    await say(new_agent(history), "Hello")
    backend.store.fail_commit(1, touching="t|")

    with pytest.raises(UnavailableError):
        await say(new_agent(history), "The weather in Oslo?", stream=stream)

    assert lines(await history.get_messages("t")) == HELLO


async def test_a_failed_run_stores_nothing(history):
    class Broken(ScriptedModel):
        def answer(self, messages):
            if messages[-1].role == "tool":
                raise TimeoutError
            return super().answer(messages)

    with pytest.raises(TimeoutError):
        await say(new_agent(history, model=Broken()), "The weather in Oslo?")

    assert await history.get_messages("t") == []


@pytest.mark.parametrize("foreign", [*said("Hello"), {}, {"role": "user"}, {"type": "chat_message", "role": "user"}])
async def test_another_frameworks_message_is_refused_and_not_read_as_blank(memory, history, foreign):
    await memory.threads.append("s", "t", foreign)

    with pytest.raises(InvalidInputError, match="message 1 of the thread"):
        await history.get_messages("t")


def test_every_session_id_gets_a_valid_name_of_its_own():
    ids = ["trip", "a b", "a-b", "a/b", "..", "猫", "犬", "\ud800", "x" * 128, "x" * 129, "x" * 130, thread_name("a b")]

    names = [thread_name(id, source_id=source) for source in ("memline", "audit") for id in ids]

    assert len(set(map(check_name, names))) == 2 * len(ids)
    assert names[0] == "trip"
    assert re.fullmatch("a-b~[0-9a-f]{32}", names[1])


async def test_a_wrong_client_space_or_session_is_refused_by_name(embedded, unreachable):
    with pytest.raises(ConfigurationError, match="connect_async"):
        MemlineHistoryProvider(embedded.client(), "s")
    with pytest.raises(InvalidInputError, match="space: must be"):
        MemlineHistoryProvider(unreachable, "a b")
    with pytest.raises(InvalidInputError, match="session_id: must be"):
        await MemlineHistoryProvider(unreachable, "s").get_messages(None)


async def test_a_replayed_conversation_does_not_bring_a_redacted_message_back(agent, history, client):
    await say(agent, "Hello")
    replayed = [*await history.get_messages("t"), Message("user", ["Again"])]
    client.threads.redact("s", "t", 1)

    await say(agent, replayed)

    assert lines(await history.get_messages("t"))[:3] == ["user: [redacted]", HELLO[1], "user: Again"]
