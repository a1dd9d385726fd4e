"""What kind of request a text is, and which statements it calls for."""

import re
from dataclasses import dataclass

import numpy as np

from memline.domain.statements.classifiers import GENERAL, classifiers
from memline.domain.statements.phrasing import speaks_of_self
from memline.domain.text.terms import words
from memline.domain.vectors import Vectors, unit

_CHARACTERS_READ = 1000
_GENERAL_IF_ADVICE = 0.5
_SUBJECT_PULL = 0.8
"""How far the search for statements turns from the request's own words towards the subjects that bear on it."""

_NOT_ABOUT_THE_ASKER = re.compile(
    r"(?i)\b(?:tell|give|show|explain to) (?:me|us)\b|\bI (?:wonder|(?:want|like) to know)"
)
_ABOUT_THE_ASKER = re.compile(
    r"(?i)\b(?:my|our|myself|user|am I|did (?:I|we|you)|have I|I(?:['’]m|['’]ve| am| have))\b"
)
_SEEKS_ADVICE = re.compile(
    r"(?i)\b(?:suggest(?:ions?)?|recommend\w*|advi[cs]e|should|ideas?|options|best|good|(?:can|could) (?:I|we))\b"
    r"|(?:^|[.!?] )(?:please )?(?:plan|book|pick|choose|find|order|make|schedule|help|give me|put together|I need)\b"
)
_LOOKS_BACK = re.compile(r"(?i)\b(?:did|was|were|has|said|told|mentioned|discussed|earlier|so far|remind me)\b")

_THE_PERSON = re.compile(
    r"\b(?:(?:about|of|on|describe|introduce|profile) me|myself|who (?:am i|i am)|user|customer|person"
    r"|my (?:profile|preferences|background)|you (?:remember|know)$)\b"
)
_PROFILE_WORDS = frozenset(
    words(
        """what who which do does did have has is are am can could would please you we i me my myself your our this
        the that a an of on about to for and so far all any anything everything already currently current really s ve
        know known remember recall learned learnt told tell said say shared stored saved got give show list write
        summarise summarize summary describe introduce overview short brief bio profile background preferences facts
        details information info things memories memory personal user customer person them hi hey there in"""
    )
)


@dataclass(frozen=True, eq=False)
class Intent:
    general: float
    """The chance that it asks for general knowledge, and not for something that depends on the asker."""
    seeks_advice: bool
    """Whether it asks what to do or choose, where what the asker is like counts for more than what they once said."""
    subjects: Vectors | None = None
    """The chance that each subject bears on it. Known only with the embedder that the classifiers were fitted on."""

    def statement_vector(self, vector: Vectors) -> Vectors:
        """Return where to look for statements, which may share no word with the request."""
        if self.subjects is None:
            return vector
        directions = classifiers().subject.by_vector
        return unit(vector + _SUBJECT_PULL * (self.subjects / np.linalg.norm(directions, axis=1)) @ directions)


def read_intent(text: str, vector: Vectors | None, embedder: str) -> Intent:
    if asks_for_profile(text):  # The profile had nothing to say, and only a close match is better than nothing.
        return Intent(1.0, seeks_advice=False)
    plain = _NOT_ABOUT_THE_ASKER.sub("", text)
    advice = bool(_SEEKS_ADVICE.search(plain)) and not _LOOKS_BACK.search(plain)
    if vector is None or embedder != classifiers().embedder:
        return Intent(0.0 if speaks_of_self(plain) or advice else 1.0, advice)
    model = classifiers().request
    chances = model.chances((), vector)
    general = 0.0 if _ABOUT_THE_ASKER.search(plain) else float(chances[model.labels.index(GENERAL)])
    if advice:
        general *= _GENERAL_IF_ADVICE
    return Intent(general, advice, chances[: len(classifiers().subject.labels)])


def asks_for_profile(text: str) -> bool:
    """Whether it asks about the person as a whole, and names no subject: "What do we know about this user?"."""
    found = words(text[:_CHARACTERS_READ])
    return _PROFILE_WORDS.issuperset(found) and bool(_THE_PERSON.search(" ".join(found)))
