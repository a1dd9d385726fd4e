import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memline import InvalidInputError, NotFoundError
from tests.support.shorthand import moment, said, texts

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)
MESSAGES = st.dictionaries(
    st.sampled_from(["role", "content", "contents", "type", "name", "tool_calls"]) | st.text(max_size=3), VALUES
)
STEPS = st.lists(
    st.tuples(
        st.lists(MESSAGES, max_size=3), st.sampled_from(["openai", "agent-framework", "autogen", "x"]), st.booleans()
    ),
    max_size=3,
)


def check_round_trip(source, target):
    @settings(max_examples=25)
    @given(STEPS, st.sampled_from([0, 0, 110]), st.lists(VALUES, max_size=1))
    def check(steps, filler, states):
        source.threads.delete("a", "t")
        source.threads.replace("a", "t", said(*range(filler)))
        for messages, format, remember in steps:
            source.threads.append("a", "t", messages, format=format, remember=remember)
        for state in states:
            source.threads.put_state("a", "t", state)
        taken = json.dumps(source.threads.snapshot("a", "t"))

        target.threads.restore("b", "t", json.loads(taken))

        assert json.dumps(target.threads.snapshot("b", "t")) == taken
        expected = said(*range(filler)) + [message for messages, _, _ in steps for message in messages]
        assert json.dumps([message.message for message in target.threads.read("b", "t")]) == json.dumps(expected)
        assert json.dumps(target.threads.get_state("b", "t").state) == json.dumps(states[0] if states else None)
        assert [m.content for m in target.list("b")] == [m.content for m in source.list("a")]

    check()


def test_a_snapshot_put_into_another_space_gives_the_same_thread(client):
    check_round_trip(client, client)


@pytest.mark.aws
def test_a_snapshot_moves_between_the_back_ends(embedded, aws):
    check_round_trip(embedded.client(), aws.client())
    check_round_trip(aws.client("-2"), embedded.client("-2"))


def test_a_long_thread_travels_in_pages_and_switches_on_the_last(client, http):
    client.threads.append("s", "long", said(*range(1200), "猫" * 1_000_000))
    client.threads.put_state("s", "long", "x" * 2_500_000)
    pages = [http.get("/v1/spaces/s/threads/long/snapshot").json()]
    while pages[-1]["next"]:
        pages.append(http.get("/v1/spaces/s/threads/long/snapshot", params={"cursor": pages[-1]["next"]}).json())
    assert len(pages) == 4

    for _ in range(2):
        client.threads.replace("s", "copy", said("before"))
        assert http.put("/v1/spaces/s/threads/copy/snapshot", json=pages[1]).json()["code"] == "upload_conflict"
        for page in pages:
            assert texts(client.threads.read("s", "copy")) == ["before"]
            assert http.put("/v1/spaces/s/threads/copy/snapshot", json=page).status_code == 200
        assert client.threads.read("s", "copy") == client.threads.read("s", "long")

    whole = client.threads.snapshot("s", "long")
    client.threads.restore("other", "long", whole)
    assert client.threads.snapshot("other", "long") == whole
    assert (
        client.threads.get_state("other", "long").state
        == client.threads.get_state("s", "copy").state
        == "x" * 2_500_000
    )


def test_a_forgotten_memory_does_not_return_with_its_thread(client):
    client.threads.append("s", "t", said("kept", "secret"), remember=True)
    client.forget("s", filter={"content": "secret"})

    client.threads.restore("s", "t", client.threads.snapshot("s", "t"))

    assert [memory.content for memory in client.list("s")] == ["kept"]


def test_one_page_does_not_pass_for_the_whole_snapshot(client, http):
    client.threads.append("s", "t", said("x" * 700_000, "y" * 700_000))
    first = http.get("/v1/spaces/s/threads/t/snapshot").json()
    last = http.get("/v1/spaces/s/threads/t/snapshot", params={"cursor": first["next"]}).json()

    for page in (first, last):
        with pytest.raises(InvalidInputError, match="one page of several"):
            client.threads.restore("s", "copy", page)


def test_an_expired_snapshot_is_refused_and_does_not_wipe_the_thread(backend, client):
    client.threads.append("s", "brief", said("old"), expires_at=moment(backend, 60))
    client.threads.append("s", "t", said("kept"))
    taken = client.threads.snapshot("s", "brief")
    backend.clock.advance(61)

    with pytest.raises(InvalidInputError, match="thread expired at"):
        client.threads.restore("s", "t", taken)

    assert texts(client.threads.read("s", "t")) == ["kept"]


def test_an_unknown_thread_has_no_snapshot(client):
    with pytest.raises(NotFoundError):
        client.threads.snapshot("s", "unknown")


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda page: page["messages"].pop(), "damaged_snapshot"),
        (lambda page: page["messages"][0]["message"].update(content="edited"), "damaged_snapshot"),
        (lambda page: page.update(state=True), "damaged_snapshot"),
        (lambda page: page.update(version=3, novelty=1), "newer_snapshot"),
        (lambda page: page.update(kind="something else"), "invalid_input"),
        (lambda page: page.pop("checksum"), "invalid_input"),
    ],
)
def test_a_damaged_or_newer_snapshot_is_refused_and_changes_nothing(client, http, damage, code):
    client.threads.append("s", "t", said(1, 2))
    client.threads.put_state("s", "t", 1)
    page = client.threads.snapshot("s", "t")
    client.threads.append("s", "t", said(3))
    damage(page)

    assert http.put("/v1/spaces/s/threads/t/snapshot", json=page).json()["code"] == code
    with pytest.raises(InvalidInputError):
        client.threads.restore("s", "t", page)
    assert texts(client.threads.read("s", "t")) == ["1", "2", "3"]
