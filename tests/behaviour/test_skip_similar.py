"""Only a text that says the same is skipped, however close the model finds another."""

import pytest

import memline

DIFFERENT = [
    ("My flight is on March 3 at 10:00", "My flight is on March 4 at 10:00"),
    ("My number is 555 0134", "My number is 555 0143"),
    ("We are three for dinner", "We are four for dinner"),
    ("The review is on Tuesday", "The review is on Thursday"),
    ("My doctor is Ana Lind", "My doctor is Ann Lind"),
    ("I am allergic to peanuts", "I am not allergic to peanuts"),
    ("I can come tonight", "I can't come tonight"),
    ("No, peanuts are fine", "No peanuts are fine"),
    ("Turn the heating on at night", "Turn the heating off at night"),
    ("Ana owes Bo", "Bo owes Ana"),
    ("The balance is -40", "The balance is 40"),
    ("It costs $40", "It costs €40"),
    ("Take 1,5 mg", "Take 1 5 mg"),
    ("The area is 10²", "The area is 102"),
    ("I write C++", "I write C"),
    ("The new plan 👍", "The new plan 👎"),
    ("She has moved", "She has moved?"),
    ("The code is aB3x", "The code is Ab3X"),
    ("It is made for US", "It is made for us"),
    ("Ich möchte zahlen", "Ich möchte zählen"),
    ("我喜欢猫", "我讨厌狗"),
    ("ฉันชอบแมว", "ฉันเกลียดหมา"),
]
SAME = [
    ("I am not allergic to cats", "i'm not  allergic to cats."),
    ("I do not drink coffee", "I don\u2019t drink coffee!"),
    ("Jo works at a café", "JO WORKS AT A CAFE\u0301"),
    ("我住在北京", "我住在北京。"),
]


def skipped(client, space, memories, threshold=0.1):
    return [result.skipped for result in client.add(space, memories, skip_similar=threshold).results]


def check_pairs(client, threshold):
    for pairs, outcome in ((DIFFERENT, None), (SAME, "duplicate")):
        first, second = map(list, zip(*pairs, strict=True))
        client.add("stored", first)
        assert skipped(client, "stored", second, threshold) == [outcome] * len(pairs)
        assert skipped(client, "batch", first + second, threshold)[len(pairs) :] == [outcome] * len(pairs)


def test_a_correction_is_stored_and_a_repeat_is_skipped(client):
    check_pairs(client, 0.5)


def test_so_it_is_with_the_default_model(tmp_path):
    with memline.connect(tmp_path) as client:
        check_pairs(client, 0.5)


def test_equal_supplied_vectors_hide_neither_a_correction_nor_a_repeat(client):
    memories = [{"content": f"Room {number}", "vector": [1.0, 0.0]} for number in range(12)]

    assert skipped(client, "s", memories[:10]) == [None] * 10
    assert skipped(client, "s", memories) == ["duplicate"] * 10 + [None] * 2


@pytest.mark.parametrize("change", [{"author": "Bo"}, {"role": "assistant"}, {"occurred_at": "2024-02-02T00:00:00Z"}])
def test_the_same_words_from_someone_else_or_of_another_day_are_stored(client, change):
    memory = {"content": "I ran today", "author": "Ana", "role": "user", "occurred_at": "2024-01-01T00:00:00Z"}

    assert skipped(client, "s", [memory, memory | change, memory]) == [None, None, "duplicate"]
