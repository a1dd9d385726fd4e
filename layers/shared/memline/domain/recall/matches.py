"""Which of a query's hits are worth a line."""

from collections.abc import Callable, Sequence

from memline.domain.ranking.candidates import Candidates
from memline.domain.ranking.index_entry import Flag, IndexEntry
from memline.domain.ranking.order import Ranked
from memline.domain.recall.noise import is_echo, is_noise
from memline.domain.recall.request import ParsedRequest
from memline.domain.recall.standing import Statements

_TERMS_THAT_MAY_BE_ECHOED = 200

_BEHIND_THE_BEST = 0.75
_LEAST_SIMILARITY = 0.28
_LEAST_WHEN_PERSONAL = 0.17
"""People's own news is often worded nothing like the question that it answers."""

_SHARE_OF_THE_CLOSEST = 0.45
_LEAST_AS_AN_ANSWER = 0.1


def informative(hits: Sequence[Ranked], text_of: Callable[[IndexEntry], str], request: str) -> list[Ranked]:
    """Leave out acknowledgements, echoes, and the request itself."""
    by_machine = {hit.entry.ref for hit in hits if hit.entry.features.flags & Flag.BY_MACHINE.value}
    people = [hit.entry for hit in hits if by_machine and hit.entry.ref not in by_machine]
    said = {term for entry in people for term in entry.terms[:_TERMS_THAT_MAY_BE_ECHOED].tolist()}
    return [
        hit
        for hit in hits
        if not is_noise(text := text_of(hit.entry), request)
        and not (hit.entry.ref in by_machine and is_echo(text, said))
    ]


def relevant(
    hits: Sequence[Ranked], candidates: Candidates, statements: Statements, asked: ParsedRequest, gate: bool | float
) -> list[Ranked]:
    """Leave out those far behind the best, and those with nothing of the request in them or in the question before.

    With the gate off none is left out, nor is one whose cosine opens the gate.
    """
    if gate is False:
        return list(hits)
    keywords = candidates.matches.sum(axis=1)
    tells = candidates.flagged(Flag.FIRST_PERSON) & ~candidates.flagged(Flag.ASKS | Flag.BY_MACHINE)
    closest = max((asked.above_baseline(hit.similarity or 0.0) for hit in hits), default=0)

    def is_related(hit: Ranked) -> bool:
        least = _LEAST_WHEN_PERSONAL if tells[hit.row] or hit.entry.statements else _LEAST_SIMILARITY
        answers = hit.parts["answers_question"][hit.row] if "answers_question" in hit.parts else 0
        least = max(least, min(_SHARE_OF_THE_CLOSEST * closest, _LEAST_SIMILARITY))
        close = asked.above_baseline(hit.similarity or 0.0) >= least and not statements.only_gives_contact(hit.entry)
        return bool(close or keywords[hit.row] > 0 or answers >= _LEAST_AS_AN_ANSWER)

    def opens_gate(hit: Ranked) -> bool:
        return gate is not True and hit.similarity is not None and hit.similarity >= gate

    return [
        hit for hit in hits if opens_gate(hit) or (hit.score >= hits[0].score - _BEHIND_THE_BEST and is_related(hit))
    ]
