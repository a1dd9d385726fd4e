"""The context window by itself: which of a thread's messages a model sees."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memline.domain.context.chat import message_tokens
from memline.domain.context.window import LEAST_ROOM, NO_RESULT, History, HistoryMessage, fit
from tests.support.chat import well_formed


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def calling(*ids):
    calls = [{"id": call, "type": "function", "function": {"name": "look", "arguments": "{}"}} for call in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(call, text="found"):
    return {"role": "tool", "tool_call_id": call, "content": text}


def newest_first(messages):
    return (HistoryMessage(seq, "openai", messages[seq - 1], 0) for seq in range(len(messages), 0, -1))


def window_of(messages, room, **options):
    return fit(History(newest_first(messages)), room, **options)


def size(*messages):
    return sum(map(message_tokens, messages))


def seqs(window):
    return [entry.seq for entry in window.logged]


CHAT = [speaker(f"message number {n}") for n in range(10) for speaker in (assistant, user)]


def test_an_empty_thread_gives_an_empty_window():
    window = window_of([], 100)

    assert (window.messages, window.tokens, window.first_seq) == ([], 0, 1)


def test_a_thread_that_fits_is_shown_whole_and_in_order():
    window = window_of(CHAT, size(*CHAT))

    assert (window.messages, window.tokens, window.cut) == (CHAT, size(*CHAT), False)


@pytest.mark.parametrize(("spare", "kept"), [(0, 5), (-1, 4)])
def test_the_oldest_messages_are_left_out_to_the_token(spare, kept):
    window = window_of(CHAT, size(*CHAT[-5:]) + spare)

    assert (window.messages, window.first_seq, window.cut) == (CHAT[-kept:], 21 - kept, False)


def test_what_a_summary_covers_is_left_out():
    assert seqs(window_of(CHAT, 10_000, after=17)) == [18, 19, 20]


def test_a_call_and_its_results_come_and_go_together():
    messages = [calling("a", "b"), result("a"), result("b"), assistant("So"), user("Thanks")]

    assert seqs(window_of(messages, size(*messages))) == [1, 2, 3, 4, 5]
    assert seqs(window_of(messages, size(*messages) - 1)) == [4, 5]


def test_a_late_result_is_moved_to_its_call_and_a_missing_one_is_filled_in():
    window = window_of([calling("a", "b"), user("Still there?"), result("b")], 1000)

    assert [message["content"] for message in window.messages] == [None, NO_RESULT, "found", "Still there?"]


def test_a_result_with_no_call_is_shown_as_text():
    assert window_of([result("lost")], 100).messages == [user("[A tool's result] found")]


def test_the_current_message_may_fill_the_room_and_an_older_one_half_of_it():
    long = user("word " * 2000)

    current, older = window_of([user("Hi"), long], 400), window_of([long, user("Hi")], 400)

    assert (current.cut, older.cut) == (True, True)
    assert 300 < size(current.messages[-1]) <= 400
    assert 150 < size(older.messages[0]) <= 200
    assert current.messages[-1]["content"].endswith("[cut; the whole is message 2 of the thread]")


def test_a_long_result_is_cut_so_that_the_question_of_its_turn_stays():
    window = window_of([user("Which tea?"), calling("a"), result("a", "word " * 2000)], 300)

    assert (seqs(window), window.messages[0], window.cut) == ([1, 2, 3], user("Which tea?"), True)


def test_an_exchange_that_cannot_be_cut_small_enough_is_pointed_to():
    calls = [f"call{n}" for n in range(30)]

    window = window_of([calling(*calls), *map(result, calls)], LEAST_ROOM)

    assert window.messages == [user("[Messages 1 to 31 of the thread are too long to show.]")]


def test_a_long_thread_is_read_only_as_far_as_the_window_needs():
    unread = newest_first(CHAT * 500)

    window = fit(History(unread), 100)

    assert 10_000 - next(unread).seq <= len(window.logged) + 3


TEXTS = st.integers(1, 400).map(lambda words: "word " * words)
CALLS = st.sampled_from("abc")
MESSAGES = st.one_of(TEXTS.map(user), TEXTS.map(assistant), CALLS.map(calling), st.builds(result, CALLS, TEXTS))


@settings(max_examples=100)
@given(st.lists(MESSAGES, min_size=1, max_size=12), st.integers(LEAST_ROOM, 1500))
def test_any_window_fits_its_room_is_well_formed_and_ends_the_thread_with_no_gap(messages, room):
    window = window_of(messages, room)

    assert window.tokens == size(*window.messages) <= room
    assert well_formed(window.messages)
    assert seqs(window) == list(range(window.first_seq, len(messages) + 1))
