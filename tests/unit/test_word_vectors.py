"""Word vectors: how they are made from a model's tokens, compared, and stored."""

import numpy as np

from memline.domain import vectors
from memline.domain.ranking.word_vectors import MOST_WORDS, WordVectors, is_packed_words, packed_words, word_match
from memline.domain.text.terms import term


def packed(*rows):
    return packed_words([WordVectors(np.arange(len(rows), dtype=np.uint64), np.array(rows, np.float32))])


def test_a_words_tokens_are_summed_and_function_words_are_left_out():
    spans = [(0, 0), (0, 3), (4, 8), (8, 10), (10, 11), (0, 0)]

    found = WordVectors.of("The boiler.", spans, np.eye(6, dtype=np.float32))

    assert (found.terms.tolist(), found.vectors.tolist()) == ([term("boiler")], [[0, 0, 1, 1, 0, 0]])


def test_each_query_word_takes_its_nearest_and_a_memory_without_words_has_no_value():
    one, other, neither = [1, 1, -1, -1], [1, -1, 1, -1], [-1, -1, -1, 1]
    memories = [packed(one, other), packed(one, neither), packed(neither, other), b""]

    match = word_match(memories, np.array([one, other], np.float32), np.array([0.75, 0.25]))

    assert match[0] > match[1] > match[2]
    assert np.isnan(match[3])


def test_a_memory_keeps_only_its_first_words():
    data = packed(*[[1.0] * 384] * (MOST_WORDS + 1))

    assert len(data) == 48 * MOST_WORDS
    assert [is_packed_words(each, 384) for each in (data, data[1:], data + data[:48])] == [True, False, False]


def test_stored_vectors_of_both_versions_are_read():
    numbers, words = bytes.fromhex("0000803f00000000"), bytes.fromhex("8000000000000000")
    first, second = bytes.fromhex("02000000") + numbers, bytes.fromhex("0200008008000000") + words + numbers

    for stored, word_vectors in ((first, None), (second, packed([1, -1]))):
        passages, found = vectors.unpack(stored)
        assert (passages.tolist(), found) == ([[1, 0]], word_vectors)
        assert vectors.pack(passages, found) == stored
