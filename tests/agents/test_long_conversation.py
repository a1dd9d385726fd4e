"""With the real embedder and the workers' own threads, in a folder that is closed and opened again."""

import json
import subprocess
import sys
import threading

import pytest

import memline
from memline.domain.context.chat import compact, message_tokens
from memline.domain.text.tokens import estimate_tokens
from tests.support.chat import call, say, well_formed
from tests.support.servers import scripted_server

pytestmark = pytest.mark.slow

WINDOW = 2000
FACT = "My grandmother's ring is hidden in the blue teapot."


def size(request):
    tools = estimate_tokens(compact(request.get("tools", "")))
    return sum(map(message_tokens, request["messages"])) + tools + request["max_tokens"]


def behave(request):
    last = request["messages"][-1]
    if "tools" not in request:
        return "They talked about the weather."
    if "nearly full" in last["content"] and "Likes small talk" not in request["messages"][0]["content"]:
        return [call("core_memory_append", name="human", content="Likes small talk")]
    if "jewellery" in json.dumps(request["messages"][-2:]) and last["role"] == "user":
        return [call("conversation_search", query="where is the family jewellery kept")]
    if last["role"] == "tool" and "results" in last["content"]:
        return [say(json.loads(last["content"])["results"][0]["text"])]
    return [say("I see.")]


def test_three_hundred_turns_fit_a_small_window_and_the_third_is_found_after_a_restart(tmp_path, scripted):
    scripted.otherwise = behave
    with memline.connect(tmp_path, chat_model=scripted.setting) as client:
        client.agents.create("s", "a", context_tokens=WINDOW)
        for number in range(1, 301):
            text = FACT if number == 3 else f"On day {number} the weather was {('wet', 'dry', 'cold')[number % 3]}."
            assert client.agents.message("s", "a", text).messages == ["I see."]
        assert "teapot" not in compact(client.agents.context("s", "a").messages)

    with memline.connect(tmp_path, chat_model=scripted.setting) as client:
        turn = client.agents.message("s", "a", "Where is our jewellery?")

        assert (turn.messages, [action.tool for action in turn.actions]) == ([FACT], ["conversation_search"])
        assert client.blocks.get("s", "human").content == "Likes small talk"
        assert client.threads.get_summary("s", "agent:a").last_seq > 800
    assert max(map(size, scripted.requests)) <= WINDOW
    assert all(well_formed(request["messages"]) for request in scripted.requests)


def test_a_killed_process_leaves_its_turn_to_the_next(tmp_path, scripted):
    asked, killed = threading.Event(), threading.Event()
    scripted.will(
        [call("core_memory_append", name="human", content="Once")],
        lambda _: (asked.set(), killed.wait(60), "Never heard")[-1],
        [say("Done")],
    )
    program = "import memline, sys; c = memline.connect(sys.argv[1], embedder='hashing', chat_model=sys.argv[2]); "
    program += "c.agents.create('s', 'a'); c.agents.message('s', 'a', 'Hello', idempotency_key='k')"
    with subprocess.Popen([sys.executable, "-c", program, tmp_path, scripted.setting]) as process:
        assert asked.wait(60)
        process.kill()
    killed.set()

    with memline.connect(tmp_path, chat_model=scripted.setting) as client:
        turn = client.agents.message("s", "a", "Hello", idempotency_key="k")

        assert (turn.messages, len(turn.actions), client.blocks.get("s", "human").content) == (["Done"], 1, "Once")


def test_a_slow_agent_holds_up_no_other(tmp_path, scripted):
    release = threading.Event()
    scripted.otherwise = lambda request: (
        "Quick" if request["messages"][-1]["content"] == "2" else release.wait(60) and "Slow"
    )
    with memline.connect(tmp_path, embedder="hashing", chat_model=scripted.setting) as client:
        client.agents.create("s", "slow")
        client.agents.create("s", "quick")

        slow = client.agents.message("s", "slow", "1", wait=0.1)
        quick = client.agents.message("s", "quick", "2")
        release.set()

        assert (slow.status, quick.messages) == ("queued", ["Quick"])
        assert client.event(slow.event_id, wait=30).result["messages"] == ["Slow"]


def test_receivers_that_do_not_answer_hold_up_no_agent(tmp_path, scripted, monkeypatch):
    monkeypatch.setenv("MEMLINE_PRIVATE_WEBHOOKS", "true")
    release = threading.Event()
    with (
        scripted_server(lambda *_: (release.wait(60), (200, {}))[1]) as url,
        memline.connect(tmp_path, embedder="hashing", chat_model=scripted.setting) as client,
    ):
        client.webhooks.put("w", url)
        client.agents.create("s", "a")
        for event_id in [client.submit("forget", f"s{number}", ids=["x"]) for number in range(60)]:
            client.event(event_id, wait=30)

        turn = client.agents.message("s", "a", "Hello")
        attempts = [found.attempts for number in range(60) for found in client.webhooks.deliveries(f"s{number}")]
        release.set()

        assert (turn.messages, attempts) == (["Noted."], [0] * 60)
