import pytest
from agent_framework import AgentSession, Message

from memline import ConflictError, InvalidInputError, UnavailableError
from memline.integrations.agent_framework import MemlineHistoryProvider, MemlineSessionStore
from tests.integrations.agents import lines, new_agent

pytestmark = pytest.mark.anyio


async def turn(memory, messages, session_id="t"):
    """Nothing but what Memline holds passes from one turn to the next."""
    sessions, agent = MemlineSessionStore(memory, "s"), new_agent(MemlineHistoryProvider(memory, "s"))
    session = await sessions.load(session_id)
    response = await agent.run(messages, session=session)
    await sessions.save(session)
    return response, lines(agent.client.received)


def decision(response, approved):
    (request,) = response.user_input_requests
    return Message("user", [request.to_function_approval_response(approved)])


@pytest.mark.parametrize("approved", [True, False])
async def test_a_pending_approval_survives_and_is_decided_once(memory, approved):
    asked, _ = await turn(memory, "Book Oslo")

    await turn(memory, decision(asked, approved))
    _, received = await turn(memory, "Thanks")

    assert [line.partition(":")[0] for line in received] == ["user", "assistant", "tool", "assistant", "user"]
    assert (received[2] == "tool: Booked a flight to Oslo.") == approved


async def test_a_restored_copy_carries_on_and_leaves_the_original_alone(memory):
    asked, _ = await turn(memory, "Book Oslo")
    original = await memory.threads.snapshot("s", "t")
    await memory.threads.restore("s", "copy", original)

    response, _ = await turn(memory, decision(asked, True), "copy")

    assert response.text == "Booked a flight to Oslo."
    assert await memory.threads.snapshot("s", "t") == original


async def test_a_session_comes_back_as_it_was_saved(memory):
    session = AgentSession(session_id="any text/猫", service_session_id="remote")
    session.state["mine"] = {"n": 1.0, "none": None, "message": Message("user", ["Hello"])}

    await MemlineSessionStore(memory, "s").save(session)
    loaded = await MemlineSessionStore(memory, "s").load("any text/猫")

    assert repr(loaded.to_dict()) == repr(session.to_dict())
    assert loaded.state["mine"]["message"].text == "Hello"


async def test_the_second_of_two_workers_on_a_session_gets_a_conflict(memory):
    sessions = MemlineSessionStore(memory, "s")
    first, second = await sessions.load("t"), await sessions.load("t")
    for step in (1, 2):
        first.state["step"] = step
        await sessions.save(first)

    with pytest.raises(ConflictError):
        await sessions.save(second)

    assert (await sessions.load("t")).state == {"step": 2}


@pytest.mark.parametrize("state", [None, {"step": 1}, {"type": "session", "state": 7}], ids=str)
async def test_another_programs_state_is_refused(memory, state):
    await memory.threads.put_state("s", "t", state)

    with pytest.raises(InvalidInputError, match="not a session"):
        await MemlineSessionStore(memory, "s").load("t")


async def test_an_outage_is_not_a_new_session(unreachable):
    with pytest.raises(UnavailableError):
        await MemlineSessionStore(unreachable, "s").load("t")
