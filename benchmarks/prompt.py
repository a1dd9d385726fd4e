"""What reaches a block of 1,000 tokens: `recall` beside the block of a plain query, through the public API."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple, get_args

import click

import memline
from benchmarks import prompt_facts, prompt_speed
from benchmarks.backends import fresh_client, load
from benchmarks.datasets import Conversation, Question
from benchmarks.prompt_cases import Half, chats, few_notes, general_questions
from benchmarks.public_sets import read_sets, set_options
from benchmarks.report import table
from memline.domain.context.prompt import quoted
from memline.domain.statements.sentences import sentence_spans
from memline.domain.text.tokens import estimate_tokens

BUDGET = 1000


class Shown(NamedTuple):
    prompt: str
    ids: list[str]
    """Of the memories that have a line, in the block's order."""

    def quotes(self, text: str) -> bool:
        return quoted(text.strip())[1:-1] in self.prompt


class Asked(NamedTuple):
    space: Conversation
    question: Question
    by_query: Shown
    by_recall: Shown


Measure = Callable[[Conversation, Question, Shown], float]


def ask(client: memline.Client, spaces: Iterable[Conversation]) -> list[Asked]:
    asked = []
    for space in spaces:
        load(client, space, by_queue=False)
        for question in space.questions:
            found = client.query(space.name, question.text, budget_tokens=BUDGET, as_of=question.as_of)
            recalled = client.recall(space.name, question.text, budget_tokens=BUDGET, as_of=question.as_of)
            if found.degraded or recalled.degraded:
                raise SystemExit(f"An answer was degraded: {found.degraded + recalled.degraded}")
            block = found.prompt or ""
            by_query = Shown(block, [hit.id for hit in found.hits if f"id {json.dumps(hit.id)}:" in block])
            asked.append(Asked(space, question, by_query, Shown(recalled.prompt, [hit.id for hit in recalled.hits])))
    return asked


def evidence_turns(_: Conversation, question: Question, shown: Shown) -> float:
    return len(question.evidence.intersection(shown.ids)) / len(question.evidence)


def evidence_text(space: Conversation, question: Question, shown: Shown) -> float:
    """Return the share of each evidence turn's characters that is quoted, averaged over those turns."""

    def share(text: str) -> float:
        sentences = [text[start:end] for start, end in sentence_spans(text)]
        return sum(len(sentence) for sentence in sentences if shown.quotes(sentence)) / sum(map(len, sentences))

    turns = [memory for memory in space.memories if memory["id"] in question.evidence]
    return mean(share(turn["content"]) if turn["id"] in shown.ids else 0 for turn in turns)


def has_sentence(_: Conversation, question: Question, shown: Shown) -> float:
    return shown.quotes(question.sentence or "")


def later_comes_last(space: Conversation, question: Question, shown: Shown) -> float:
    (later,) = question.evidence
    earlier = later.replace("-1", "-0")
    if not has_sentence(space, question, shown) or later not in shown.ids:
        return False
    return earlier not in shown.ids[shown.ids.index(later) :]


def is_empty(_: Conversation, question: Question, shown: Shown) -> float:
    return not shown.prompt


def is_not_empty(_: Conversation, question: Question, shown: Shown) -> float:
    return bool(shown.prompt)


def row(title: str, asked: Sequence[Asked], measure: Measure) -> tuple[object, ...]:
    by_query = float(mean(measure(one.space, one.question, one.by_query) for one in asked))
    by_recall = float(mean(measure(one.space, one.question, one.by_recall) for one in asked))
    return title, len(asked), by_query, by_recall, round(mean(estimate_tokens(one.by_recall.prompt) for one in asked))


def asking_generally(spaces: Iterable[Conversation], half: Half) -> list[Conversation]:
    questions = [Question(text, "general", frozenset()) for text in general_questions(half)]
    return [Conversation(space.name, space.memories, questions) for space in spaces]


def labelled_rows(client: memline.Client, half: Half) -> Iterator[tuple[object, ...]]:
    for setting, build in (("in a chat", chats), ("among 3 notes", few_notes)):
        changed, needs = ask(client, build("changed_facts", half)), ask(client, build("standing_needs", half))
        yield row(f"changed fact {setting}: the later is shown, and last", changed, later_comes_last)
        yield row(f"standing need {setting}: it is shown", needs, has_sentence)
        yield row(f"either {setting}: the block is not empty", changed + needs, is_not_empty)
        spaces = build("changed_facts", half)[:3] + build("standing_needs", half)[:3]
        yield row(
            f"general question {setting}: the block is empty", ask(client, asking_generally(spaces, half)), is_empty
        )


def public_rows(
    client: memline.Client, name: str, spaces: list[Conversation], half: Half
) -> Iterator[tuple[object, ...]]:
    asked = ask(client, spaces)
    if name == "PrefEval":
        yield row(f"{name}: the preference's sentence is shown", asked, has_sentence)
    else:
        yield row(f"{name}: evidence turns with a line", asked, evidence_turns)
        yield row(f"{name}: evidence text quoted", asked, evidence_text)
    yield row(f"{name}: the block is not empty", asked, is_not_empty)
    yield row(f"{name}, general question: the block is empty", ask(client, asking_generally(spaces, half)), is_empty)


@click.command()
@set_options
@click.option("--half", type=click.Choice(get_args(Half)), default="held out", help="Of the model-labelled cases.")
@click.option("--conversations", type=click.IntRange(1), help="Only the first few of each public set.")
@click.option("--embedder", default="default", help="As in MEMLINE_EMBEDDER.")
@click.option("--speed/--no-speed", default=True, help="Also time recall and adds, on each public set.")
@click.option("--keep", type=click.Path(path_type=Path), help="Use this data folder, and load only what it lacks.")
@click.option("--chat-model", help="Measure the facts that this model writes instead. As in MEMLINE_CHAT_MODEL.")
@click.option("--fact-cases", type=click.IntRange(1), default=30, help="How many cases of each kind the model gets.")
def main(
    half: Half,
    conversations: int | None,
    embedder: str,
    speed: bool,
    keep: Path | None,
    chat_model: str | None,
    fact_cases: int,
    **paths: Path | None,
) -> None:
    if chat_model:
        with fresh_client("embedded", keep, embedder, chat_model) as (client, _):
            prompt_facts.report(client, half, fact_cases)
        return
    sets = {name: spaces[:conversations] for name, spaces in read_sets(**paths).items()}
    header = ("measure", "questions", "query", "recall", "recall's tokens")
    with fresh_client("embedded", keep, embedder) as (client, _):
        table(f"Model-labelled cases, {half} half", header, list(labelled_rows(client, half)))
        for name, spaces in sets.items():
            table(name, header, list(public_rows(client, name, spaces, half)))
    if speed and sets:
        prompt_speed.report({name: spaces[0] for name, spaces in sets.items()}, embedder)


if __name__ == "__main__":
    main()
