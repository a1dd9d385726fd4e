"""A scripted chat model that writes facts by a fixed rule, so that tests can check what the code does with them."""

import json
import re

SUBJECTS = {"home": ("live", "moved"), "diet": ("vegan", "meat")}


def question_of(request):
    """Return the JSON that a request asks about, or None for any other request."""
    text = request["messages"][-1]["content"].partition("\n")[0]
    return json.loads(text) if text.startswith("{") else None


def turns_shown(model):
    """Return the texts that each request for facts has shown."""
    questions = filter(None, map(question_of, model.requests))
    return [[turn["text"] for turn in question["turns"]] for question in questions if "turns" in question]


def answer(*facts):
    return json.dumps({"facts": [{"turn": turn, "quote": quote, "fact": fact} for turn, quote, fact in facts]})


def by_rule(request):
    """Make a fact of each sentence that starts with "I", and pair the facts that have a subject in common."""
    question = question_of(request)
    if question is None:
        return "yes"
    if "turns" in question:
        found = [(t["turn"], said) for t in question["turns"] for said in re.findall(r"\bI [^.?]*(?=\.)", t["text"])]
        return answer(*((turn, said, f"{said}, for a fact.") for turn, said in found))
    every = question["known"] | question["new"]
    pairs = [
        {"new": int(new), "other": int(other)}
        for new in question["new"]
        for other in every
        for cues in SUBJECTS.values()
        if new != other and all(any(cue in every[number] for cue in cues) for number in (new, other))
    ]
    return json.dumps({"pairs": pairs})


def turn(id, content, year=None, **fields):
    dated = {"occurred_at": f"{year}-06-01T00:00:00Z"} if year else {}
    return {"id": id, "content": content, "role": "user", **dated, **fields}


def all_facts(client, space="s"):
    return sorted(client.list(space, filter={"role": "fact"}), key=lambda fact: fact.content)


def current_facts(client, space="s"):
    return [fact.content.removesuffix(", for a fact.") for fact in all_facts(client, space) if not fact.superseded_at]
