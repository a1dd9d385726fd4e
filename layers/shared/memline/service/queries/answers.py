"""The last steps of a query's answer: its prompt block, and its size."""

from collections.abc import Sequence
from dataclasses import replace

from memline.domain.context.prompt import Quote, QuotedHit, prompt_block
from memline.domain.memory import Memory
from memline.service.cursors import AnswerBudget
from memline.wire.queries import Hit, QueryResult


def prompt_for(hits: Sequence[Hit], budget: int, excerpts: Sequence[str | None]) -> str:
    """Return the hits as a block of text for a prompt, within `budget` tokens."""
    recalled = [
        QuotedHit(
            quote_of(hit, hit.space),
            excerpt,
            [quote_of(turn, hit.space) for turn in hit.before or ()],
            [quote_of(turn, hit.space) for turn in hit.after or ()],
        )
        for hit, excerpt in zip(hits, excerpts, strict=True)
    ]
    return prompt_block(recalled, budget)


def quote_of(memory: Memory, space: str | None) -> Quote:
    time = memory.occurred_at or memory.created_at
    quote = Quote(memory.id, memory.content, time, memory.author or memory.role, space, bool(memory.superseded_at))
    if cited := memory.citation:
        return replace(quote, source=cited.filename or cited.document, page=cited.page, heading=cited.heading)
    return quote


def trim_to_response_limit(result: QueryResult) -> QueryResult:
    """Drop the last hits of an answer that Lambda could not return, and say so."""
    budget = AnswerBudget()
    budget.admits(result.prompt)
    hits = list(filter(budget.admits, result.hits))
    if len(hits) == len(result.hits):
        return result
    hits = hits or [result.hits[0].model_copy(update={"before": None, "after": None})]
    return result.model_copy(update={"hits": hits, "degraded": [*result.degraded, "answer_size"]})
