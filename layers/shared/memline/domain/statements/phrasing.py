"""What the wording of a sentence says about its kind. The words are English."""

import re
from collections.abc import Collection

from memline.domain.text.terms import words

_AUXILIARY = r"(?:am|is|are|was|were|do|does|did|can|could|should|would|will|have|has)"
_QUESTION_OPENING = (
    rf"(?:(?:what|which|who|where|when|why|how)(?:['’]s|(?: \w+)? {_AUXILIARY})\b"
    rf"|{_AUXILIARY} (?:i|you|we|there|it|my)\b)"
)
_OPENS_AS_QUESTION = re.compile(rf"(?i)\W*{_QUESTION_OPENING}")
_QUESTION_CLAUSE = re.compile(
    rf"(?i)(?:[,;:]| [-–—]|—| so| and| but){{1,3}} ?(?:{_QUESTION_OPENING}|(?:any|what|which|how)\b)"
)
_SPEAKS_OF_SELF = re.compile(r"(?i)\b(?:i|im|ive|my|me|mine|myself|we|our|us|user)\b")

_CHANGE = re.compile(
    r"(?i)\b(?:now(?:adays)?|these days|any ?more|no longer|no more|instead|finally|at last|new|since|ago|recently"
    r"|last (?:week|month|year)"
    r"|quit|left|sold|bought|got|gave|given|took|taken|went|gone|became|began"
    r"|came|put|made|lately|first day|[a-z]{2,}[^e]ed)\b"
)

_I = r"\b(?:i|we)(?: (?:m|am|ve|have|re|are|d|had|was|were))?(?: (?:\w+ly|also|just|still|now|do|been))*"
_CUES = {
    "self": r"\b(?:i|im|ive|my|me|mine|myself|we|our|us)\b",
    "listener": r"\b(?:you|your|yours)\b",
    "points back": r"\b(?:that|those|these|this|it)\b",
    "is a": r"\b(?:i m|i am|im|we re|we are|as) (?:an?|from|based|originally|married|single|\d+)\b",
    "owns": rf"{_I} (?:have|own|got|keep) (?:an?|no|two|three|four|\d+)\b",
    "does": rf"{_I} (?:live|work|use|drive|play|speak|study|teach|wear|eat|drink|take|run|follow|go|read|ride|rent)\b",
    "likes": rf"{_I} (?:love|like|enjoy|prefer|adore|into)\b|\b(?:favou?rite|fan of|passion\w*|rather|prefer\w*)\b",
    "avoids": r"\b(?:hate|dislike|avoid\w*|refuse|detest|aversion|averse|t stand|t bear|steer clear|not into)\b",
    "does not": rf"{_I} (?:don t|do not|can t|cannot|won t|never|not|no longer)\b",
    "condition": r"\b(?:allerg\w+|intoleran\w+|diagnos\w+|disab\w+|phobi\w+|afraid|scared|terrif\w+|chronic|suffer"
    r"|diet|vegan|vegetarian|diabet\w+|pregnant|sensitiv\w+|disease|injury|wheelchair|blind|deaf)\b",
    "contact": r"\b(?:e ?mail|address|phone|number|reach me|call me|inbox)\b",
    "from now on": r"\b(?:from now on|going forward|in (?:the )?future|these days|nowadays|any ?more|no longer)\b",
    "affects me": r"\b(?:makes?|gives?|leaves?|sends?) me\b|\b(?:for|with) me\b",
    "habit": r"\b(?:always|never|usually|every|only|mostly|often|strict\w*|a week|a month|a day|tend to)\b",
    "lasts": r"\b(?:since|years?|now|lately|used to)\b",
    "change": r"\b(?:moved|relocated|switched|swapped|changed|quit|joined|started|stopped|bought|sold|adopted|became"
    r"|(?:gave|given|took|taken) up|married|divorced|engaged|retired|graduated"
    r"|passed|migrated|upgraded|dropped|cancelled|promoted|hired|born|left|new)\b",
    "kin": r"\b(?:my|our) (?:\w+ )?(?:wife|husband|partner|\w*friend|sons?|daughters?|kids?|child\w*|mother|father"
    r"|mum|mom|dad|parents|sister|brother|family|dog|cat|boss|manager|doctor|name|job|home|house|address|birthday)\b",
    "my thing is": r"^(?:my|our) (?:\w+ ){1,3}(?:is|are)\b",
    "note": r"^(?:the )?(?:user (?:s )?\w+|(?:\w+ )?(?:lives|works|likes|loves|hates|prefers|enjoys|dislikes|speaks"
    r"|drives|owns|plays|avoids|studies|wears|takes|has|uses|is allergic|allergic))\b",
    "wants": rf"{_I} (?:need|want\w*|wonder\w*|looking|trying|hoping|curious|appreciate)\b|\bi d (?:like|love)\b",
    "will": r"\b(?:i|we) (?:ll|will|might|should|could)\b|\blet s\b",
    "thinks": rf"{_I} (?:think|guess|hope|see|agree|know|bet|mean|meant|sure|glad|sorry|understand|tried|wish)\b",
    "passing": r"\b(?:today|tonight|yesterday|tomorrow|right now|this (?:morning|afternoon|evening|week)|earlier"
    r"|last night|minutes?|moment|again)\b",
    "courtesy": r"\b(?:thanks?|please|sorry|great|sounds?|ideas?|suggestions?|tips|advice|help\w*|wow|awesome)\b",
    "supposes": r"^(?:if|suppose|imagine|pretend|assume|say|maybe)\b",
    "commands": r"^(?:please )?(?:help|show|give|tell|write|find|make|let|send|check|fix|book|remind|forget|suggest"
    r"|recommend|list|explain|create|plan)\b",
    "reports": r"\b(?:said|says|told|wrote)\b",
}
_COMPILED_CUES = {name: re.compile(pattern) for name, pattern in _CUES.items()}
_STATEMENT_CUES = frozenset(
    {"<self>", "<note>", "<likes>", "<avoids>", "<condition>", "<contact>", "<habit>", "<from now on>", "<change>"}
)

COURTESY = frozenset(
    words(
        """ok okay k kk noted got understood sure alright right fine yes yeah yep no nope thanks thank thx ty cheers
        great good nice cool perfect awesome excellent wonderful lovely amazing wow oh ah hmm haha lol hi hello hey bye
        goodbye morning night welcome please sorry problem worries glad happy help helps helpful hear know knowing
        sounds makes sense done will do keep mind remember note made saved duly course absolutely certainly see later
        sharing letting telling let anything else need more can how what today worked works so much very lot a all
        i ll m ve it s that this the is you re your me my to for in of if and with there have be now"""
    )
)


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”’)! ").endswith(("?", "？", "؟")) or (
        not sentence.endswith((".", "!")) and bool(_OPENS_AS_QUESTION.match(sentence))
    )


def asserted_length(sentence: str) -> int:
    """Return how much of a sentence asserts something: all of it, none of a question, or the clause before one."""
    if not is_question(sentence):
        return len(sentence)
    clause = None if _OPENS_AS_QUESTION.match(sentence) else _QUESTION_CLAUSE.search(sentence)
    return clause.start() if clause and speaks_of_self(sentence[: clause.start()]) else 0


def speaks_of_self(sentence: str) -> bool:
    return bool(_SPEAKS_OF_SELF.search(sentence))


def has_statement_cue(features: Collection[str]) -> bool:
    """Whether anything in a sentence's `wording_features` suggests a statement. In other languages nothing does."""
    return not _STATEMENT_CUES.isdisjoint(features)


def is_one_off_command(features: Collection[str]) -> bool:
    """Whether a sentence with these `wording_features` only tells the listener to do something now."""
    return "<commands>" in features and {"i", "<habit>", "<from now on>"}.isdisjoint(features)


def tells_of_change(sentence: str) -> bool:
    return bool(_CHANGE.search(sentence))


def is_acknowledgement(sentence: str) -> bool:
    """Whether it is nothing but courtesy, such as "Noted." or "Thanks, that helps!"."""
    return COURTESY.issuperset(words(sentence))


def wording_features(sentence: str) -> list[str]:
    """Return the cues that a sentence has, in angle brackets, and then its distinct words."""
    found = words(sentence)
    plain = " ".join(found)
    return [*(f"<{name}>" for name, cue in _COMPILED_CUES.items() if cue.search(plain)), *dict.fromkeys(found)]
