"""What the tests of recall share."""

from functools import cache

from benchmarks.labelled import read_rows
from memline.settings import Settings
from memline.wiring.embedders import DEFAULT, build_embedder


@cache
def real_embedder():
    return build_embedder(DEFAULT, Settings())


def small_talk(count):
    """Return things that a user says to an assistant, none of them about a home or a diet."""
    said = [said for said, _ in read_rows("filler")]
    return [said[n % len(said)] + (f" ({n})" if n >= len(said) else "") for n in range(count)]


def excerpts(result):
    return [hit.excerpt for hit in result.hits]


def facts(client, space="s"):
    return [fact.content for fact in client.profile(space).facts]
