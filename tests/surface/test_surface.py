"""A program that was written against a release keeps working. The listings in `released` are never rewritten."""

from pathlib import Path

import pytest

from tests.surface.listing import SECTIONS, current, read
from tests.surface.python_names import names_of

RELEASES = sorted(Path(__file__).with_name("released").glob("*.jsonl"))
STARTS_A_PROCESS = ("python_with_beta", "routes")


def still_holds(fact, was, facts):
    if fact == "required":
        return was or not facts.get(fact)
    if fact == "includes":
        return set(was) <= set(facts.get(fact, was)) or (fact in facts and _opened_to_any_text(was, facts[fact]))
    if fact in ("maximum", "maxLength", "maxItems"):
        return facts.get(fact, was) >= was
    return fact in facts and facts[fact] == was


def _opened_to_any_text(was, now):
    return "string" in now and all(str(kind).startswith("=") or kind in now for kind in was)


def breaks(released, now):
    found = []
    for path, promised in released.items():
        if path not in now:
            found.append(f"{' > '.join(path)}: is gone")
            continue
        for fact, was in promised.items():
            if not still_holds(fact, was, now[path]):
                found.append(f"{' > '.join(path)}: {fact} was {was!r}, and is {now[path].get(fact)!r}")
    added = (path for path, facts in now.items() if path not in released and facts.get("required"))
    return found + [f"{' > '.join(path)}: is new and required" for path in added if path[:-1] in released]


@pytest.mark.parametrize(
    "section", [pytest.param(name, marks=pytest.mark.slow) if name in STARTS_A_PROCESS else name for name in SECTIONS]
)
def test_everything_that_was_released_still_works_as_it_did(section):
    now = current(section)

    assert RELEASES
    for release in RELEASES:
        assert (released := read(release, section))
        assert breaks(released, now) == []


@pytest.mark.parametrize(
    ("later", "complaint"),
    [
        ("def f(a, b=1, *, c=None): ...", None),
        ("def f(a=0, b=1, more=2, c=None): ...\ndef g(required): ...\n__all__ += ['g']", None),
        ("__all__ = []", "f: is gone"),
        ("def f(a, renamed=1, *, c=None): ...", "b: is gone"),
        ("def f(a, b=2, *, c=None): ...", "default was 1, and is 2"),
        ("def f(a, b=1, *, c): ...", "required was False"),
        ("def f(a, b=1, *, c=None, d): ...", "d: is new and required"),
        ("def f(a, first=0, b=1, *, c=None): ...", "position was 1"),
        ("def f(a, /, b=1, *, c=None): ...", "by_name was True"),
        ("async def f(a, b=1, *, c=None): ...", "awaited was False"),
    ],
)
def test_additions_pass_and_breaks_are_named(tmp_path, monkeypatch, later, complaint):
    def listed(name, source):
        (tmp_path / f"{name}.py").write_text(f"__all__ = ['f']\n{source}")
        monkeypatch.syspath_prepend(tmp_path)
        return {(path[0].removeprefix(name), *path[1:]): facts for path, facts in names_of(name)}

    name = tmp_path.name
    found = breaks(listed(f"{name}_old", "def f(a, b=1, *, c=None): ..."), listed(f"{name}_new", later))

    assert any(complaint in line for line in found) if complaint else found == []


@pytest.mark.parametrize(
    ("was", "now", "holds"),
    [
        ({"maximum": 100}, {"maximum": 200}, True),
        ({"maximum": 100}, {"maximum": 99}, False),
        ({"includes": ["=a"]}, {"includes": ["=a", "=b"]}, True),
        ({"includes": ["=a", "null"]}, {"includes": ["string", "null"]}, True),
        ({"includes": ["=a", "=b"]}, {"includes": ["=a"]}, False),
        ({"includes": ["string"]}, {"includes": ["=a"]}, False),
        ({"always": True}, {}, False),
    ],
)
def test_what_is_sent_may_widen_and_what_is_answered_keeps_coming(was, now, holds):
    assert (breaks({("field",): was}, {("field",): now}) == []) == holds
