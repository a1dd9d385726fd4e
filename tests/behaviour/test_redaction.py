"""Redacting a message, by its number or by forgetting its memory everywhere."""

import io

import pytest

from memline import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, UnavailableError
from memline.service.storage.keys import Prefix, prefix_of
from tests.support.chat import call, say, scripted_model
from tests.support.half_commits import HalfCommits
from tests.support.shorthand import said, texts

SECRET, BLANK = "My door code is quartz5531", "[redacted]"
TURNS = said("Hello there", SECRET, "long " * 150, "wide " * 150)
AFTERWARDS = ["Hello there", BLANK, "long " * 150, "wide " * 150]


def secret_id(client):
    return next(memory.id for memory in client.list("s") if memory.content == SECRET)


def queued(backend, client):
    backend.send({"type": "forget", "ids": [secret_id(client)], "everywhere": True})
    backend.run_events()


def after_a_plain_forget_and_a_replace(_, client):
    client.forget("s", memory_id := secret_id(client))
    client.threads.replace("s", "t", [*said("First"), *TURNS])
    client.threads.replace("s", "t", TURNS)
    assert client.forget("s", memory_id, everywhere=True).forgotten == 0


WAYS = {
    "number": lambda _, client: client.threads.redact("s", "t", 2),
    "id": lambda _, client: client.forget("s", secret_id(client), everywhere=True),
    "filter": lambda _, client: client.forget("s", filter={"content": {"$contains": "door"}}, everywhere=True),
    "similarity": lambda _, client: client.forget("s", similar_to=SECRET, min_similarity=0.95, everywhere=True),
    "queue": queued,
    "forgotten before": after_a_plain_forget_and_a_replace,
}


@pytest.fixture
def model(backend):
    with scripted_model() as model:
        backend.plug(chat=model.adapter())
        yield model


def repeats_the_secret(request):
    return "It is quartz5531." if "quartz" in repr(request) else "They said hello."


def reads_with_the_secret(client, thread="t"):
    client.export_file(export := io.BytesIO(), space="s")
    reads = {
        "messages": client.threads.read("s", thread),
        "memories": list(client.list("s")),
        "context": client.threads.context("s", thread, 4000, dry_run=True),
        "small context": client.threads.context("s", thread, 400, dry_run=True),
        "snapshot": client.threads.snapshot("s", thread),
        "export": export.getvalue(),
    }
    return {name for name, read in reads.items() if "quartz" in repr(read)}


def is_stored(backend):
    backend.settle()
    backend.store.tidy(backend.clock.now())
    return b"quartz" in backend.everything_stored()


@pytest.mark.parametrize("way", WAYS)
def test_the_text_leaves_every_read_and_every_stored_byte(backend, client, way):
    client.threads.append("s", "t", TURNS, remember=True)
    client.threads.put_summary("s", "t", "The code is quartz5531.", last_seq=2)
    assert (len(reads_with_the_secret(client)), is_stored(backend)) == (6, True)

    WAYS[way](backend, client)

    assert (reads_with_the_secret(client), is_stored(backend)) == (set(), False)
    messages = client.threads.read("s", "t")
    assert (texts(messages), [message.redacted for message in messages]) == (AFTERWARDS, [False, True, False, False])
    assert client.stats("s").memories == 3


def test_a_message_with_no_memory_leaves_no_byte_either(backend, client):
    client.threads.append("s", "t", said(SECRET + " and more" * 5000))
    assert is_stored(backend)

    for _ in range(2):
        redacted = client.threads.redact("s", "t", 1)
        assert (redacted.seq, redacted.message) == (1, said(BLANK)[0])

    assert not is_stored(backend)


def test_a_plain_forget_and_a_dry_run_leave_the_message(client):
    client.threads.append("s", "t", TURNS, remember=True)

    assert client.forget("s", secret_id(client), everywhere=True, dry_run=True).forgotten == 1
    client.forget("s", secret_id(client))

    assert texts(client.threads.read("s", "t"))[1] == SECRET


def test_many_messages_of_long_appends_are_found_and_other_memories_are_just_forgotten(client):
    client.add("s", "quartz on its own")
    for _ in range(2):
        client.threads.append("s", "t", said(*["quartz", "other"] * 15), remember=True)

    assert client.forget("s", filter={"content": {"$contains": "quartz"}}, everywhere=True).forgotten == 31
    assert texts(client.threads.read("s", "t")) == [BLANK, "other"] * 30


def test_a_forget_that_fails_halfway_can_be_repeated(backend, client):
    client.threads.append("s", "t", TURNS, remember=True)
    backend.store.fail_commit(1, touching="m|")

    with pytest.raises(UnavailableError):
        WAYS["filter"](backend, client)

    assert (WAYS["filter"](backend, client).forgotten, reads_with_the_secret(client)) == (1, set())


def test_what_cannot_be_redacted_is_refused(backend, client):
    client.threads.append("s", "t", TURNS)

    for thread, seq, error, field in (
        ("t", 5, NotFoundError, "seq"),
        ("t", 0, InvalidInputError, "seq"),
        ("other", 1, NotFoundError, "thread"),
    ):
        with pytest.raises(error) as refusal:
            client.threads.redact("s", thread, seq)
        assert refusal.value.field == field
    with pytest.raises(ForbiddenError):
        backend.client(read_only=True).threads.redact("s", "t", 2)
    assert [thread.name for thread in client.threads.list("s")] == ["t"]


def test_a_summary_is_made_again_only_if_it_covers_the_message(backend, client):
    client.threads.append("s", "t", TURNS)
    client.threads.put_summary("s", "t", "The code is quartz5531.", last_seq=2)

    client.threads.redact("s", "t", 3)
    assert "quartz" in client.threads.get_summary("s", "t").text
    client.threads.redact("s", "t", 2)
    backend.settle()

    summary = client.threads.get_summary("s", "t")
    assert (summary.last_seq, summary.text) == (2, "user: Hello there")


def test_a_summary_that_is_being_written_is_thrown_away(backend, client, model):
    client.threads.append("s", "t", TURNS)
    model.will(lambda request: client.threads.redact("s", "t", 2) and repeats_the_secret(request))
    model.otherwise = repeats_the_secret

    client.threads.context("s", "t", 330)
    backend.settle()

    assert "quartz" in repr(model.requests[0])
    assert (client.threads.get_summary("s", "t").text, is_stored(backend)) == ("They said hello.", False)


def test_a_summary_is_not_made_from_half_of_a_redaction(backend, client):
    backend.store.real = store = HalfCommits(backend.store.real)
    client.threads.append("s", "t", TURNS)
    client.threads.put_summary("s", "t", "Anything", last_seq=2)
    store.lag(Prefix.LOG_ENTRY, reads=4)

    client.threads.redact("s", "t", 2)
    backend.settle()

    assert (store.has_lagged, client.threads.get_summary("s", "t").text) == (True, "user: Hello there")


def test_a_popped_copy_goes_too_and_others_stay(backend, client):
    client.threads.append("s", "t", said("Hello", SECRET, "Bye"), remember=True)
    memory_id = secret_id(client)
    for key in ("bye", "secret"):
        client.threads.pop("s", "t", idempotency_key=key)

    client.forget("s", memory_id, everywhere=True)

    assert client.threads.pop("s", "t", idempotency_key="bye").message["content"] == "Bye"
    with pytest.raises(ConflictError):
        client.threads.pop("s", "t", idempotency_key="secret")
    assert not is_stored(backend)


def test_it_stays_redacted_through_replaces_and_the_restore_of_an_older_snapshot(backend, client):
    client.threads.append("s", "t", TURNS, remember=True)
    older = client.threads.snapshot("s", "t")
    client.threads.redact("s", "t", 2)

    client.threads.replace("s", "t", said(*AFTERWARDS), remember=True)
    client.threads.replace("s", "t", [{**turn, "id": "new"} for turn in reversed(TURNS)], remember=True)
    assert texts(client.threads.read("s", "t")) == AFTERWARDS[::-1]
    client.threads.restore("s", "t", older)

    assert (texts(client.threads.read("s", "t")), client.stats("s").memories) == (AFTERWARDS, 3)
    assert not is_stored(backend)


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        (["yes", "no", "yes"], [BLANK, BLANK, "yes"]),
        (["yes", BLANK, "yes"], [BLANK, BLANK, "yes"]),
        ([BLANK, "no", "yes"], [BLANK, BLANK, "yes"]),
        ([BLANK, BLANK, "yes", "no"], [BLANK, BLANK, "yes", "no"]),
    ],
)
def test_the_same_words_in_another_message_are_not_redacted(client, sent, stored):
    client.threads.append("s", "t", said("yes", "no", "yes"))
    for seq in (1, 2):
        client.threads.redact("s", "t", seq)

    client.threads.replace("s", "t", said(*sent))

    assert texts(client.threads.read("s", "t")) == stored


def test_a_replace_that_has_staged_the_original_does_not_bring_it_back(backend, client):
    client.threads.append("s", "t", TURNS)

    def redact_once_staged(writes):
        if any(prefix_of(write.key) == Prefix.LOG for write in writes):
            backend.store.after_commit = None
            client.threads.redact("s", "t", 2)

    backend.store.after_commit = redact_once_staged
    client.threads.replace("s", "t", TURNS + said(*range(60)))

    assert texts(client.threads.read("s", "t"))[:4] == AFTERWARDS
    backend.sweep_after(2 * 3600)
    assert not is_stored(backend)


def test_the_proxy_does_not_store_it_again_and_its_second_copies_go_too(backend, client, http, model):
    def send(*turns):
        messages = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(turns)]
        body = {"model": "default", "user": "s", "messages": messages}
        http.post("/v1/chat/completions", json=body, headers={"X-Memline-Thread": "t"}).raise_for_status()

    send("Hello")
    send("Hello", "Noted.", SECRET)
    send("Hello, edited", "Noted, edited", SECRET, "Edited too", "Next")
    assert texts(client.threads.read("s", "t")).count(SECRET) == 2

    client.forget("s", secret_id(client), everywhere=True)
    send("Hello", "Noted.", SECRET, "Noted.", "More")
    send("Edited again", "And again", SECRET, "And this", "Last")

    assert texts(client.threads.read("s", "t"))[-4:] == [BLANK, "And this", "Last", "Noted."]
    assert (reads_with_the_secret(client), is_stored(backend)) == (set(), False)


def test_an_agents_turns_and_searches_no_longer_show_it(backend, client, model):
    def turn(text, *replies):
        model.will(*replies)
        event_id = client.agents.message("s", "a", text, wait=0).event_id
        backend.settle()
        return event_id

    client.agents.create("s", "a")
    events = [
        turn(SECRET, [say("I have noted quartz5531")]),
        turn("Look it up", [call("conversation_search", number=1)], [say("Found it")]),
        turn("And again", (400, "refused: quartz5531")),
    ]
    assert ["quartz" in repr(client.event(event_id)) for event_id in events] == [True] * 3

    client.forget("s", filter={"content": {"$contains": "quartz"}}, everywhere=True)

    assert ["quartz" in repr(client.event(event_id)) for event_id in events] == [False] * 3
    assert client.event(events[0]).result["messages"] == [BLANK]
    assert (reads_with_the_secret(client, "agent:a"), is_stored(backend)) == (set(), False)
