"""Translates a text into the notation that `date_words` describes, so that one grammar serves every language."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from memline.domain.text.date_words import COUNTERS, ERAS, SPACED, UNSPACED
from memline.domain.text.languages import ENGLISH, evidence, languages_of
from memline.domain.text.terms import without_accents

_YEAR = r"(?:19|20)\d\d"
_NUMERIC = (
    rf"(?P<year>{_YEAR})(?P<gap>[-/]|\.(?=\d\d\.\d\d))(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)(?!\d)"
    rf"|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<last_year>{_YEAR})(?!\d)"
    rf"|(?<![-/#])(?P<only_year>{_YEAR})[-/](?P<only_month>\d\d)(?![-\d])"
)
_SPACED_TOKEN = re.compile(
    rf"{_NUMERIC}|(?P<short>\d\d?[/.]\d\d?)(?![.,/]?\d)(?P<closed>\.)?|(?P<amount>[$€£#]\d+|\d+(?:[.:]\d+|,\d{{1,3}}(?!\d))+|\d+%)"
    r"|(?P<number>\d+)(?P<ending>[A-Za-z]+|°|\.(?= ?[A-Za-z]))?|(?P<word>[A-Za-z]+\d*)(?P<owns>['’]s\b)?"
    r"|(?P<dash>[–—~]|-(?![A-Za-z])(?<![A-Za-z]-)|-(?<=\d[a-z][a-z]-))|(?P<comma>,)|[^-\s'’]",
    re.ASCII,
)
_WORD = re.compile("[a-z]+[1-4]?")
_HAS_NUMERIC_DATE = re.compile(rf"{_YEAR}|\d[/.]\d")
_ORDINAL_ENDINGS = frozenset({"st", "nd", "rd", "th", "er", "o", "°"})
_TELLS_OF_DATES = re.compile(r"[MNVWwS]\d|day|week|month|quarter|year|half|_")
_MONTHS_IN_LOWER_CASE = frozenset({"spanish", "french", "portuguese", "italian"})
_ENGLISH_WORDS = {"march": "V3", "may": "V5", "august": "V8"}
_AFTER_A_MODAL = re.compile(r" (?:be|have|not|need|want|also|still|never|well|help|seem|or may)\b")
_LONGEST_PHRASE = 4

_DIGITS = {digit: value for value, digit in enumerate("〇一二三四五六七八九")} | {"零": 0, "元": 1, "两": 2, "兩": 2}
_SCRIPTS = {
    "korean": re.compile("[가-힣]"),
    "japanese": re.compile("[ぁ-ヺ曜]|先[々週月]|[今来]週|[今来]月|[昨来]年|一昨|昨晩|今朝|週間|令和|平成"),
    "chinese": re.compile("[一-鿿]"),
}
_NOT_A_WEEKDAY = "(?![起个個次些直共样般气氣本])"
"""上周一起 is "together last week", and not last Monday."""


def notations(text: str) -> Iterator[str]:
    """Yield the text in the notation: as Chinese, Japanese or Korean if it has any, and then by its other words."""
    text = without_accents(text)
    if not text.isascii() and (script := next((name for name in _SCRIPTS if _SCRIPTS[name].search(text)), None)):
        yield " ".join(_from_unspaced(text, script))
        if not _WORD.search(text.lower()):
            return
    if language := _language_of_dates(text):
        yield " ".join(_from_spaced(text, language))


@cache
def _telling_words(language: str) -> frozenset[str]:
    """Return a word of each phrase that may name a date, or that only looks like one, as German "hier" does."""
    phrases = (phrase for phrase, tokens in SPACED[language].items() if _TELLS_OF_DATES.search(tokens))
    return frozenset(max(phrase.split(), key=len) for phrase in phrases)


def _language_of_dates(text: str) -> str | None:
    """Return the language that best explains the text, among those that may find a date in it."""
    found = _WORD.findall(text.lower())
    possible = [language for language in SPACED if not _telling_words(language).isdisjoint(found)]
    if _HAS_NUMERIC_DATE.search(text):
        likely = languages_of(text) or SPACED
        possible = [name for name in SPACED if name == ENGLISH or name in possible or name in likely]
    if possible in ([], [ENGLISH]):
        return ENGLISH if possible else None
    signs = evidence(text)

    def fit(language: str) -> float:
        return 2 * signs.get(language, 0) + sum(1 for word in found if word in SPACED[language])

    # A text that is plainly in one language has no dates in another's words, such as "mars" or "hier".
    best = max(possible, key=fit)
    return best if fit(best) >= 2 * max(signs.values(), default=0) else ENGLISH


def _from_spaced(text: str, language: str) -> Iterator[str]:
    phrases, found = SPACED[language], list(_SPACED_TOKEN.finditer(text))
    lower = [token[0].lower() for token in found]
    place = 0
    while place < len(found):
        token, size = found[place], 1
        if token["word"]:
            lower[place] = token["word"].lower()
            sizes = range(min(_LONGEST_PHRASE, len(found) - place), 1, -1)
            size = next((n for n in sizes if " ".join(lower[place : place + n]) in phrases), 1)
            meaning = phrases.get(" ".join(lower[place : place + size]), "_")
            yield _as_written(meaning, token, language) if meaning[0] in "MNV" else meaning
        elif token[0] != "." or not (place and phrases.get(lower[place - 1], "_")[0] in "NV"):  # As in "Sept. 3".
            yield _not_a_word(token, language)
        place += size


def _as_written(month: str, token: re.Match[str], language: str) -> str:
    """Judge a month's name by its capital and by what follows it."""
    word = token["word"]
    if token["owns"] and month[0] != "M":
        return "_"
    if language == ENGLISH and word in _ENGLISH_WORDS:
        return "_" if word == "may" and _AFTER_A_MODAL.match(token.string, token.end()) else _ENGLISH_WORDS[word]
    if language == ENGLISH and word.lower() == "march" and not token.start():
        return "N3"
    if language in _MONTHS_IN_LOWER_CASE and month[0] == "N" and word.istitle():
        return f"V{month[1:]}"
    return month


def _not_a_word(token: re.Match[str], language: str) -> str:
    if number := token["number"]:
        ending = (token["ending"] or "").lower()
        if len(number) > 4:
            return "_"
        if ending in _ORDINAL_ENDINGS or (ending == "." and language == "german"):
            return f"{int(number)}th"
        month = SPACED[language].get(ending, "_")
        return {"": number, ".": f"{number} _"}.get(ending, f"{number} {month}" if month[0] in "MNV" else "_")
    if short := token["short"]:
        is_german = language == "german" and token["closed"]
        first, second = map(int, re.split("[/.]", short))
        date = _day_and_month(first, second, day_first=language != ENGLISH) if "/" in short or is_german else None
        return f"{'M' if is_german else 'F'}{date[1]} {date[0]}d" if date else "_"
    if token["dash"] or token["comma"]:
        return "to" if token["dash"] else ","
    return _numeric_date(token, day_first=language != ENGLISH)


def _numeric_date(token: re.Match[str], *, day_first: bool) -> str:
    if token["year"]:
        return f"{token['year']}y M{int(token['month'])} {int(token['day'])}d"
    if token["only_year"]:
        return f"{token['only_year']}y M{int(token['only_month'])}"
    if token["first"] and (date := _day_and_month(int(token["first"]), int(token["second"]), day_first=day_first)):
        return f"{token['last_year']}y M{date[1]} {date[0]}d"
    return "_"


def _day_and_month(first: int, second: int, *, day_first: bool) -> tuple[int, int] | None:
    """Return None for the likes of 03/04 in English, which is a day in March to some and in April to others."""
    if day_first and second <= 12:
        return first, second
    return (max(first, second), min(first, second)) if first == second or max(first, second) > 12 else None


@cache
def _unspaced_token(language: str) -> re.Pattern[str]:
    def any_of(phrases: Mapping[str, str]) -> str:
        return "|".join(sorted(phrases, key=len, reverse=True))

    weekdays = {phrase: tokens for phrase, tokens in UNSPACED[language].items() if tokens.startswith("on W")}
    others = {phrase: tokens for phrase, tokens in UNSPACED[language].items() if phrase not in weekdays}
    numeral = "[〇零一二两兩三四五六七八九十]"
    return re.compile(
        rf"{_NUMERIC}|(?P<dotted>{_YEAR}\.\d\d?\.\d\d?)|(?P<short>\d\d?/\d\d?)(?![/\d])"
        rf"|(?P<weekday>{any_of(weekdays)}){_NOT_A_WEEKDAY}"
        rf"|(?P<phrase>{any_of(others)})(?:(?<=[周週期拜])(?P<its_day>[一二三四五六日天]){_NOT_A_WEEKDAY})?"
        rf"|(?P<era>{'|'.join(ERAS)}|第)?(?P<number>\d+|{numeral}{{1,4}}|元(?=[年月])|[半几幾数])"
        rf"(?:(?P<counter>{any_of(COUNTERS)})|(?P<open>(?=[-~〜至到、](?:\d|{numeral}){{1,3}}[月日号號])))?"
        r"|(?P<dash>[-–—])|(?P<comma>,)|.",
        re.ASCII,
    )


def _from_unspaced(text: str, language: str) -> Iterator[str]:
    phrases = UNSPACED[language]
    for token in _unspaced_token(language).finditer(re.sub(r"(?<!\d)\s|\s(?!\d)", "", text)):
        if phrase := token["phrase"] or token["weekday"]:
            yield phrases[phrase]
            if token["its_day"]:
                yield phrases.get(f"周{token['its_day']}", "_")
        elif token["number"]:
            yield _counted(token)
        elif token["dotted"] or token["short"]:
            *year, month, day = map(int, re.split("[/.]", token[0]))
            yield f"{year[0]}y M{month} {day}d" if year else f"M{month} {day}d"
        elif token["dash"] or token["comma"]:
            yield "to" if token["dash"] else ","
        else:
            yield _numeric_date(token, day_first=False)


def _counted(token: re.Match[str]) -> str:
    """Translate a number with the counter after it."""
    written, counter = token["number"], COUNTERS.get(token["counter"], "things")
    if token["open"] is not None:  # In 3至5月, the 3 is a month too.
        counter = COUNTERS[next(filter(COUNTERS.__contains__, token.string[token.end() : token.end() + 5]))]
    if written == "半":
        return {"year": "6 month", "month": "15 day"}.get(counter, "_")
    if written in "几幾数":
        return "few day" if counter == "day" or token["counter"] == "日" else "_"
    if counter == "things" or len(written) > 4:
        return "_"
    number = _number(written) + ERAS.get(token["era"], 0)
    if counter == "quarter" or token["era"] == "第":
        return f"+{number}th {counter}" if counter in ("week", "quarter") else "_"
    if counter == "year" and number >= 1900:
        return f"{number}y"
    if counter == "year" and len(written) == 2 and re.match(r"\d\d?月", token.string[token.end() : token.end() + 3]):
        return f"{2000 + number if number < 70 else 1900 + number}y"
    return {"M": f"M{number}", "d": f"{number}d"}.get(counter, f"{number} {counter}")


def _number(written: str) -> int:
    """Read 25, 二十五 or 二〇二五."""
    tens, ten, ones = written.partition("十")
    if ten:
        return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)
    return int("".join(str(_DIGITS.get(digit, digit)) for digit in written))
