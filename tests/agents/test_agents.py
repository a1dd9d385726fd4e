import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from memline import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, UnavailableError
from tests.support.chat import call, raw_call, say, well_formed
from tests.support.shorthand import moment

WEATHER = {"name": "weather", "parameters": {"type": "object", "required": ["city"]}}


def users_words(client):
    return [m.message["content"] for m in client.threads.read("s", "agent:a") if m.message["role"] == "user"]


def results(turn):
    return [json.loads(action.result) for action in turn.actions]


def test_an_agent_is_created_changed_and_deleted_with_no_model(client):
    created = client.agents.create("s", "a", system="Be brief.", heartbeat_seconds=60)
    changed = client.agents.update("s", "a", max_steps=3, heartbeat_seconds=None, expected_version=1)

    assert (created.status, changed.system, changed.max_steps, changed.heartbeat_seconds) == (
        "idle",
        "Be brief.",
        3,
        None,
    )
    assert client.agents.list("s") == [changed]
    assert [block.name for block in client.blocks.list("s")] == ["human", "persona"]
    with pytest.raises(ConflictError, match="current one is 2"):
        client.agents.create("s", "a")
    with pytest.raises(ConflictError, match="set MEMLINE_CHAT_MODEL"):
        client.agents.message("s", "a", "Hello")
    with pytest.raises(InvalidInputError, match="another tool"):
        client.agents.update("s", "a", tools=[{"name": "send_message"}])
    with pytest.raises(InvalidInputError, match="at least") as raised:
        client.agents.create("s", "small", context_tokens=500, blocks=[])
    client.agents.create("s", "small", context_tokens=raised.value.details["needed"], blocks=[])
    assert (client.agents.delete("s", "a"), client.agents.delete("s", "a")) == (True, False)
    with pytest.raises(NotFoundError):
        client.agents.update("s", "a", system="")


def test_an_agent_edits_a_shared_block_saves_a_fact_and_chains_steps(client, model, tell):
    client.agents.create("s", "b", blocks=["human"])
    model.will(
        [
            call("core_memory_append", name="human", content="Lives in Oslo"),
            call("archival_memory_insert", content="Bees swarm in May"),
        ],
        [call("core_memory_replace", name="human", old_content="Oslo", new_content="Bergen")],
        [call("archival_memory_search", query="bees", page="0")],
        [say("Noted!")],
    )

    turn = tell("I moved, and I keep bees")

    assert (turn.messages, turn.stop_reason, [action.failed for action in turn.actions]) == (
        ["Noted!"],
        "end",
        [False] * 4,
    )
    assert [found["text"] for found in json.loads(turn.actions[-1].result)["results"]] == ["Bees swarm in May"]
    assert "Lives in Bergen" in client.agents.context("s", "b").messages[0]["content"]
    assert client.blocks.get("s", "human").updated_by == "a"
    assert {m.content for m in client.list("s")} == {"I moved, and I keep bees", "Bees swarm in May", "Noted!"}
    assert all(well_formed(request["messages"]) for request in model.requests)


def test_mistakes_go_back_to_the_model_a_bounded_number_of_times(client, model, tell):
    client.blocks.put("s", "persona", "Kind", read_only=True)
    client.blocks.put("s", "secret")
    mistakes = {
        "no such tool": call("launch"),
        "one JSON object": raw_call("send_message", '{"message": "unfinis'),
        "message: is required": call("send_message", text="Hi"),
        "read-only": call("core_memory_append", name="persona", content="Rude"),
        "one of your blocks": call("core_memory_append", name="secret", content="x"),
        "must be a date": call("conversation_search", start_date="last week"),
    }
    model.otherwise = list(mistakes.values())

    turn = tell("Hello")

    assert (turn.stop_reason, turn.messages, len(model.requests)) == ("tool_errors", [], 3)
    assert all(cause in action.result for cause, action in zip(mistakes, turn.actions, strict=False))
    assert well_formed(model.requests[-1]["messages"])
    assert "no such tool" in json.dumps(model.requests[1]["messages"])


def test_steps_are_limited_and_plain_text_is_an_answer(client, model, tell):
    client.agents.update("s", "a", max_steps=2)
    model.will([call("pause_heartbeats", minutes=1)], [call("pause_heartbeats", minutes=1)], "Just text \ud800")

    assert tell("One").stop_reason == "max_steps"
    assert tell("Two").messages == ["Just text ?"]
    model.will(None)
    assert tell("Three").stop_reason == "length"


def test_conversation_search_pages_by_text_date_and_number(backend, client, model, tell):
    client.agents.update("s", "a", context_tokens=3000)
    days = []
    for number in range(4):
        days.append(moment(backend)[:10])
        tell(f"Tulip fact {number}. " + ("More. " * 400 if number == 0 else ""))
        backend.clock.advance(86400)

    def search(*wanted):
        model.will([*(call("conversation_search", **arguments) for arguments in wanted)], [say("Found")])
        return results(tell("Tulip question"))

    first, second, dated, both, start, rest = search(
        {"query": "tulip fact"},
        {"query": "tulip fact", "page": 1},
        {"start_date": days[1], "end_date": days[1], "query": ""},
        {"query": "tulip", "start_date": days[3]},
        {"number": 1},
        {"number": 1, "page": 1},
    )
    found = [result["text"][:12] for page in (first, second) for result in page["results"]]
    assert (first["more"], sorted(found[:4])) == (True, [f"Tulip fact {number}" for number in range(4)])
    assert [result["text"] for result in dated["results"]] == ["Tulip fact 1. ", "Noted."]
    assert (both["results"][0]["text"], {result["date"] for result in both["results"]}) == ("Tulip fact 3.", {days[3]})
    assert (start["more"], users_words(client)[0].startswith(start["text"] + rest["text"])) == (True, True)


def test_an_uploaded_document_becomes_a_source_and_others_stay_out_of_reach(backend, client, model, tell):
    client.documents.put("s", "manual", "Descale the kettle monthly.", wait=0)
    client.documents.put("s", "private", "The kettle was stolen.", wait=0)
    backend.settle()
    model.will([call("archival_memory_search", query="kettle")], [say("Read it")])

    turn = tell({"type": "document_upload", "document": "manual", "content": "About the kettle"})

    assert results(turn)[0]["results"] == [{"document": "manual", "text": "Descale the kettle monthly."}]
    assert client.agents.get("s", "a").sources == ["manual"]
    assert json.loads(model.requests[0]["messages"][-1]["content"])["type"] == "document_upload"
    tell("Was the kettle stolen?")
    assert "kettle was stolen" not in json.dumps(model.requests)
    with pytest.raises(NotFoundError):
        tell({"type": "document_upload", "document": "missing"})


def test_heartbeats_come_by_the_clock_unless_paused(backend, client, model, tell):
    client.agents.update("s", "a", heartbeat_seconds=600)
    model.will([call("pause_heartbeats", minutes=60), say("Back in an hour")], "Nothing to do")

    beats = []
    for seconds in (300, 400, 1000, 2700):
        backend.sweep_after(seconds)
        beats.append(len(model.requests))

    assert beats == [0, 1, 1, 2]
    assert json.loads(model.requests[0]["messages"][-1]["content"])["type"] == "heartbeat"
    assert [memory.content for memory in client.list("s")] == ["Back in an hour"]


def test_the_agent_pauses_for_the_callers_tool_and_later_messages_wait(backend, client, model, tell):
    client.agents.update("s", "a", tools=[WEATHER])
    model.will([call("weather")], [call("weather", city="Oslo"), say("Looking")], [say("It rains")], [say("Second")])

    paused, held = tell("Weather?"), tell("And another thing")

    (wanted,) = paused.tool_calls
    assert (paused.stop_reason, paused.messages, wanted.arguments, held.status) == (
        "tool_calls",
        ["Looking"],
        {"city": "Oslo"},
        "queued",
    )
    assert client.agents.get("s", "a").waiting_for == [wanted]
    with pytest.raises(InvalidInputError, match=wanted.id):
        client.agents.answer("s", "a", {"other": "?"})
    assert tell({"type": "tool_results", "results": [{"id": wanted.id, "content": "Rain"}]}).messages == ["It rains"]
    assert client.event(held.event_id).result["messages"] == ["Second"]
    assert [m["content"] for m in model.requests[2]["messages"][-2:]] == ["Rain", "OK"]
    with pytest.raises(ConflictError, match="not waiting"):
        client.agents.answer("s", "a", {wanted.id: "Again"})


@pytest.mark.parametrize("interrupt", [True, False])
def test_a_wait_for_tools_ends_by_an_interrupt_or_after_an_hour(backend, client, model, tell, interrupt):
    client.agents.update("s", "a", tools=[WEATHER])
    model.will([call("weather", city="Oslo")])
    tell("Weather?")

    event_id = tell({"content": "Never mind", "interrupt": interrupt}).event_id
    backend.sweep_after(0 if interrupt else 3800)

    assert client.event(event_id).result["messages"] == ["Noted."]
    assert well_formed(model.requests[-1]["messages"])


def test_an_outage_keeps_the_message_for_a_retry(backend, client, model, tell):
    model.otherwise = (503, "overloaded")
    with backend.workers_running():
        with pytest.raises(UnavailableError) as raised:
            client.agents.message("s", "a", "First", idempotency_key="k")
        assert [event.event_id for event in client.failed_events("s")] == [raised.value.details["event_id"]]
        model.otherwise = "Back"
        assert client.agents.message("s", "a", "First", idempotency_key="k").messages == ["Back"]
        assert client.agents.message("s", "a", "First", idempotency_key="k").messages == ["Back"]
    model.will((400, "this model has no tools"))
    failed = tell("Second")
    assert (failed.error["code"], failed.error["reason"]) == ("model_refused", "this model has no tools")

    client.retry_event(failed.event_id)
    backend.settle()

    assert client.event(failed.event_id).result["messages"] == ["Back"]
    assert (users_words(client), client.failed_events("s"), len(model.requests)) == (["First", "Second"], [], 6)


def test_a_model_that_finds_the_context_too_long_gets_a_shorter_one(client, model, tell):
    client.threads.append("s", "agent:a", [{"role": "user", "content": "Filler text. " * 50}] * 15)
    model.will((400, "the request exceeds the available context size"))

    assert tell("Hello").messages == ["Noted."]
    assert len(model.requests[1]["messages"]) < len(model.requests[0]["messages"])


@pytest.mark.parametrize("after", [False, True])
def test_a_worker_that_dies_at_any_commit_repeats_no_edit(backend, client, model, tell, after):
    def reply(request):
        last = request["messages"][-1]
        edits = [
            call("core_memory_append", name="human", content=last["content"]),
            call("archival_memory_insert", content="Fact"),
        ]
        return edits if last["role"] == "user" else [say("Done")]

    model.otherwise = reply
    for number in range(1, 7):
        event_id = client.agents.message("s", "a", f"Line {number}", wait=0).event_id
        backend.store.fail_commit(number, after=after, touching="R|")
        backend.settle()
        assert client.event(event_id).result["messages"] == ["Done"]

    assert client.blocks.get("s", "human").content.splitlines() == [f"Line {number}" for number in range(1, 7)]
    assert [memory.content for memory in client.list("s")].count("Fact") == 6


def test_inputs_over_http_and_the_queue_run_one_at_a_time_in_order(backend, client, model, tell):
    model.otherwise = lambda request: [say(f"Re: {request['messages'][-1]['content']}")]
    for number in (0, 1, 1, 2):
        backend.send({"type": "agent", "agent": "a", "input": {"content": f"q{number}"}, "event_id": f"e{number}"})
    missing = client.submit("agent", "s", agent="nobody", input={"content": "Hi"})
    backend.run_events()

    with backend.workers_running(), ThreadPoolExecutor(3) as pool:
        turns = list(pool.map(lambda n: client.agents.message("s", "a", f"h{n}"), range(3)))

    assert [turn.messages for turn in turns] == [[f"Re: h{number}"] for number in range(3)]
    assert users_words(client)[:3] == ["q0", "q1", "q2"]
    assert [m.message["role"] for m in client.threads.read("s", "agent:a")] == ["user", "assistant", "tool"] * 6
    assert (client.event("e2").result["messages"], client.event(missing).error["code"]) == (["Re: q2"], "not_found")


def test_a_lost_message_only_delays_a_turn(backend, client, model, tell):
    backend.queue.down = True
    waiting = tell("Hello")
    backend.queue.down = False

    backend.sweep_after(200)

    assert (waiting.status, client.event(waiting.event_id).status) == ("queued", "done")


@pytest.mark.parametrize("ending", ["delete", "erase"])
def test_nothing_of_a_turn_outlives_its_agent_or_space(backend, client, model, tell, ending):
    events = [tell("quartz one").event_id]
    model.will((400, "I dislike quartz"))
    events.append(tell("quartz two").event_id)

    def end_it(_):
        client.agents.delete("s", "a") if ending == "delete" else events.append(client.erase("s").event_id)
        return [call("archival_memory_insert", content="quartz")]

    model.will(end_it)
    events[1:] = [client.agents.message("s", "a", f"quartz {n}", wait=0).event_id for n in (3, 4)]
    backend.settle()
    backend.sweep_after(16 * 86400 if ending == "delete" else 0)
    backend.store.tidy(backend.clock.now())

    assert b"quartz" not in backend.everything_stored()
    if ending == "erase":
        assert [client.event(event_id).status for event_id in events] == ["done", "failed", "failed", "done"]
        assert {"agents": 1, "blocks": 2}.items() <= client.event(events[-1]).result.items()


def test_agents_keep_to_their_tenant_and_keys(backend, tell):
    with pytest.raises(NotFoundError):
        backend.client("other").agents.message("s", "a", "Hello")
    for limited in (backend.client(read_only=True), backend.client(spaces=["t"])):
        with pytest.raises(ForbiddenError):
            limited.agents.message("s", "a", "Hello")
        with pytest.raises(ForbiddenError):
            limited.submit("agent", "s", agent="a", input={"content": "Hello"})


def test_an_interrupt_also_holds_against_the_turn_that_is_running(client, model, tell):
    client.agents.update("s", "a", tools=[WEATHER])
    sent, interrupt = [], {"content": "Never mind", "interrupt": True}
    model.will(
        lambda _: sent.append(client.agents.message("s", "a", interrupt, wait=0)) or [call("weather", city="Oslo")]
    )

    tell("Weather?")

    assert client.event(sent[0].event_id).result["messages"] == ["Noted."]


def test_what_depends_on_the_thread_goes_with_it(backend, client, model, tell):
    client.agents.update("s", "a", tools=[WEATHER])
    model.will((400, "cannot read quartz"), [call("weather", city="Oslo")])
    failed, _ = tell("My pin is quartz"), tell("Weather?")

    client.threads.delete("s", "agent:a")
    backend.settle()
    backend.store.tidy(backend.clock.now())

    assert ("reason" in failed.error, "reason" in client.event(failed.event_id).error) == (True, False)
    assert b"quartz" not in backend.everything_stored()
    assert (client.agents.get("s", "a").status, tell("Hello").messages) == ("idle", ["Noted."])


def test_a_retry_after_later_turns_points_back_to_its_message(backend, client, model, tell):
    model.will((400, "no"))
    failed, _ = tell("First question"), tell("Second question")

    client.retry_event(failed.event_id)
    backend.settle()

    assert "Answer it now: First question" in model.requests[-1]["messages"][-1]["content"]


def test_the_question_stays_in_view_through_a_warning_and_a_long_result(client, model, tell):
    client.agents.update("s", "a", tools=[WEATHER])
    model.will([call("core_memory_append", name="human", content="Writes a lot")], [call("weather", city="Oslo")])
    (wanted,) = tell("word " * 4800 + "The question.").tool_calls
    tell({"type": "tool_results", "results": [{"id": wanted.id, "content": "rain " * 9000}]})

    asked = [request["messages"] for request in model.requests if "tools" in request]
    assert [messages[1]["content"].endswith("The question.") for messages in asked[:2]] == [True, True]
    assert "nearly full" in asked[0][2]["content"]
    assert (asked[2][1]["content"][:9], asked[2][-1]["content"][:9]) == ("word word", "rain rain")


def test_an_agent_cannot_crowd_its_user_out_with_its_blocks(client, model, tell):
    model.will([call("core_memory_append", name=name, content="蜂" * 900) for name in ("human", "persona")])

    assert [action.failed for action in tell("Hello").actions] == [False, True]


def test_a_worker_with_no_model_leaves_the_turn_to_one_that_has(backend, client, model, tell):
    event_id, chat = client.agents.message("s", "a", "Hello", wait=0).event_id, backend.ports.chat
    backend.plug(chat=None)
    backend.step_agents()
    backend.plug(chat=chat)

    backend.settle()

    assert client.event(event_id).status == "done"


def test_a_search_result_that_a_replace_keeps_still_goes_with_its_memory(client, model, tell):
    client.add("s", {"id": "m", "content": "The locker code is quartz5531"})
    model.will([call("archival_memory_search", query="locker")], [say("Found it.")])
    tell("Look it up")
    thread = client.agents.get("s", "a").thread
    messages = [entry.message for entry in client.threads.read("s", thread)]
    assert "quartz5531" in str(messages)

    client.threads.replace("s", thread, messages)
    assert [entry.message for entry in client.threads.read("s", thread)] == messages
    client.forget("s", "m")

    assert "quartz5531" not in str(client.threads.read("s", thread))
