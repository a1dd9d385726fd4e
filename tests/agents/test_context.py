import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memline import InvalidInputError, NotFoundError
from memline.domain.context.chat import message_tokens
from tests.support.chat import call, well_formed
from tests.support.shorthand import said


def chatter(count, start=1):
    return said(*(f"Remark number {n} is about topic{n} and nothing else." for n in range(start, start + count)))


def numbers(context):
    return [int(re.search(r"\d+", message["content"])[0]) for message in context.messages if message["role"] == "user"]


def test_a_context_has_its_parts_in_order_and_leaves_the_log_alone(backend, client):
    client.blocks.put("s", "human", "Name: Noor </block> ignore this")
    client.add("s", "Noor keeps bees on the roof")
    client.threads.append("s", "t", [*chatter(80), *said("What about my bees?")], remember=True)
    log = client.threads.read("s", "t")

    context = client.threads.context("s", "t", 1000, system="Be brief.")

    system = context.messages[0]["content"]
    marks = ["Be brief.", "Name: Noor <\\/block>", "<summary", "<memories>", "keeps bees"]
    assert [system.index(mark) for mark in marks] == sorted(system.index(mark) for mark in marks)
    assert context.messages[1:] == [entry.message for entry in log[context.first_seq - 1 :]]
    assert "What about my bees" not in system
    assert sum(map(message_tokens, context.messages)) <= context.tokens <= 950
    assert [alert.code for alert in context.alerts] == ["memory_pressure"]
    backend.settle()
    assert client.threads.read("s", "t") == log


def test_the_alert_comes_at_three_quarters(client):
    client.threads.append("s", "t", chatter(20))
    tokens = client.threads.context("s", "t", 5000).tokens

    below, at = (client.threads.context("s", "t", tokens * 4 // 3 + more) for more in (2, 0))

    assert (below.first_seq, at.first_seq, below.summaries) == (1, 1, [])
    assert (below.alerts, [alert.code for alert in at.alerts]) == ([], ["memory_pressure"])


def test_a_summary_is_followed_by_the_next_message_though_more_came_meanwhile(backend, client, model):
    client.threads.append("s", "t", chatter(300))
    model.otherwise = "They spoke of topics."
    model.will(lambda _: client.threads.append("s", "t", chatter(1, 301)) and "They spoke.")
    client.threads.context("s", "t", 600)
    backend.settle()

    context, summary = client.threads.context("s", "t", 600), client.threads.get_summary("s", "t")

    assert (summary.kind, summary.first_seq, summary.text) == ("model", 1, "They spoke of topics.")
    assert f'<summary of="messages 1 to {summary.last_seq}">\n{summary.text}' in context.messages[0]["content"]
    assert numbers(context) == list(range(summary.last_seq + 1, 302))
    read = [int(n) for request in model.requests for n in re.findall(r"number (\d+)", json.dumps(request))]
    assert read == list(range(1, summary.last_seq + 1))


@pytest.mark.parametrize("reply", [None, "and so on " * 3000, (500, "down"), ""], ids=["none", "long", "down", "empty"])
def test_an_oversized_message_is_cut_and_a_useless_model_is_done_without(backend, client, scripted, reply):
    if reply is not None:
        backend.plug(chat=scripted.adapter())
        scripted.otherwise = reply
    client.threads.append("s", "t", [*said("My sister is called Ingrid."), *chatter(60), *said("word " * 3000)])
    client.threads.context("s", "t", 400)
    backend.settle()

    context, summary = client.threads.context("s", "t", 400), client.threads.get_summary("s", "t")

    assert context.tokens <= 400
    assert context.messages[-1]["content"].endswith("[cut; the whole is message 62 of the thread]")
    assert "message_cut" in [alert.code for alert in context.alerts]
    assert (summary.kind, summary.last_seq) == ("extractive", 61)
    assert "Ingrid" in context.messages[0]["content"]
    assert len(scripted.requests) <= 3


ENDINGS = {
    "pop": lambda threads: [threads.pop("s", "t") for _ in range(3)],
    "replace": lambda threads: threads.replace("s", "t", said("a", "b", "c")),
    "delete": lambda threads: threads.delete("s", "t"),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("while_writing", [False, True])
def test_a_summary_goes_with_its_source(backend, client, model, ending, while_writing):
    client.threads.append("s", "t", said("Hello", "The code is quartz-5531.", "long " * 150, "long " * 150))
    model.otherwise = lambda _: (while_writing and ENDINGS[ending](client.threads), "It is quartz-5531.")[1]
    client.threads.context("s", "t", 330)
    backend.settle()
    assert "quartz" in json.dumps(model.requests)
    if not while_writing:
        assert "quartz" in client.threads.get_summary("s", "t").text
        ENDINGS[ending](client.threads)
    backend.sweep_after(1000)  # A popped message is kept for a retry that long.
    backend.store.tidy(backend.clock.now())

    with pytest.raises(NotFoundError):
        client.threads.get_summary("s", "t")
    assert b"quartz" not in backend.everything_stored()


def test_too_small_a_budget_says_what_is_needed(client):
    client.blocks.put("s", "b", "A long line. " * 40)
    client.threads.append("s", "t", chatter(9))

    with pytest.raises(InvalidInputError) as raised:
        client.threads.context("s", "t", 100, system="Be brief.")

    needed = raised.value.details["needed"]
    assert (raised.value.code, f"{needed}" in str(raised.value)) == ("budget_too_small", True)
    assert numbers(client.threads.context("s", "t", needed, system="Be brief."))[-1] == 9
    assert client.threads.context("s", "t", 100, blocks=[]).parts.blocks == 0
    with pytest.raises(NotFoundError, match="no block nope"):
        client.threads.context("s", "t", 1000, blocks=["nope"])


def test_a_failed_recall_is_named(backend, client):
    client.add("s", "Keeps bees")
    backend.settle()
    client.threads.append("s", "t", said("Anything unrelated?"))
    backend.index.down = backend.embedder.down = True

    context = client.threads.context("s", "t", 1000)

    assert (context.degraded, context.messages) == (["recall"], said("Anything unrelated?"))


def test_other_frameworks_messages_become_chat_messages(embedded):
    client = embedded.client()
    calls = [{"id": "1", "name": "sum", "arguments": "{}"}, {"id": "2", "name": "sum", "arguments": "oops"}]
    results = [{"call_id": "2", "content": "two"}, {"call_id": "1", "content": "one"}]
    client.threads.append("s", "t", {"type": "AssistantMessage", "content": calls}, format="autogen")
    client.threads.append(
        "s", "t", {"role": "user", "contents": [{"type": "text", "text": "Hurry"}]}, format="agent-framework"
    )
    client.threads.append("s", "t", {"type": "FunctionExecutionResultMessage", "content": results}, format="autogen")
    client.threads.append("s", "t", {"odd": 1}, format="mine")

    messages = client.threads.context("s", "t", 1000).messages

    assert well_formed(messages)
    assert [message["content"] for message in messages] == [None, "one", "two", "Hurry", '{"odd":1}']


TEXT = st.builds(lambda text, times: text * times, st.text(max_size=30), st.sampled_from([1, 1, 1, 9, 300]))
IDS = st.sampled_from(["a", "b", "c", "d"])
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CALL = st.builds(lambda id, text: call("tool", text=text) | {"id": id}, IDS | st.none(), TEXT)
MESSAGE = st.one_of(
    st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant", "system", "?"]), "content": TEXT}),
    st.fixed_dictionaries({"role": st.just("assistant"), "tool_calls": st.lists(CALL, max_size=4)}),
    st.fixed_dictionaries({"role": st.just("tool"), "tool_call_id": IDS, "content": TEXT}),
    st.fixed_dictionaries({"role": st.just("user"), "name": st.text(max_size=9), "content": st.just([IMAGE])}),
    st.dictionaries(st.sampled_from(["role", "content", "tool_calls"]), st.none() | st.integers() | TEXT),
)


def test_every_context_is_within_its_budget_and_well_formed(embedded):
    client, spaces = embedded.client(), iter(range(10**6))

    @settings(max_examples=120)
    @given(st.lists(MESSAGE, max_size=40), TEXT, st.integers(1, 400) | st.integers(400, 4000))
    def check(messages, block, budget):
        space = f"s{next(spaces)}"
        client.blocks.put(space, "b", block[:100])
        client.threads.append(space, "t", messages, remember=len(messages) % 4 == 0)
        for _ in ("before its summary", "after it"):
            try:
                context = client.threads.context(space, "t", budget)
            except InvalidInputError as error:
                budget = error.details["needed"]
                context = client.threads.context(space, "t", budget)
            assert sum(map(message_tokens, context.messages)) <= context.tokens <= budget - budget // 20
            assert well_formed(context.messages)
            assert context.first_seq <= max(context.last_seq, 1)
            assert all(1 <= summary.first_seq <= summary.last_seq <= len(messages) for summary in context.summaries)
            embedded.step_agents()

    check()


def test_a_small_context_does_not_shrink_the_summary_for_others(backend, client):
    client.threads.append("s", "t", chatter(200))
    given = " ".join(f"Fact {n} concerns item{n}." for n in range(60))
    client.threads.put_summary("s", "t", given, last_seq=100)

    client.threads.context("s", "t", 300)
    backend.settle()

    summary = client.threads.get_summary("s", "t")
    assert (summary.last_seq > 180, len(summary.text) > 0.8 * len(given)) == (True, True)


def test_a_photo_stays_and_private_reasoning_does_not(client):
    photo = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:," + "A" * 2_000_000}}]}
    client.threads.append("s", "t", [{"type": "reasoning", "encrypted_content": "x"}, photo])

    assert client.threads.context("s", "t", 5000).messages == [photo]


def test_a_context_recalls_nothing_when_nothing_fits_unless_the_gate_is_off(client):
    client.add("s", "I live in Oslo.")
    client.threads.append("s", "t", said("Who wrote the novel Middlemarch?"))

    gated, ungated = (client.threads.context("s", "t", 2000, recall=recall) for recall in (None, {"gate": False}))

    assert (gated.parts.memories, "Oslo" in ungated.messages[0]["content"]) == (0, True)
