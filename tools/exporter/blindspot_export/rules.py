"""Rules for JSON values, whose refusals name the place and what would do."""

from __future__ import annotations

import difflib
import json
from typing import Any, Callable, Iterable

from .errors import CardError

Rule = Callable[[Any, str], None]


def suggestion(word: object, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(str(word).lower(), names, n=1)
    return f"did you mean {close[0]!r}?" if close else "choose from " + ", ".join(names)


def is_whole(value: Any, least: int = 0) -> bool:
    return type(value) is int and value >= least


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_text(value: Any) -> bool:
    return isinstance(value, str)


def is_list(value: Any, test: Callable[[Any], bool], length: int | None = None) -> bool:
    return isinstance(value, list) and all(map(test, value)) and length in (None, len(value))


def must_be(description: str, test: Callable[[Any], bool]) -> Rule:
    def rule(value: Any, place: str) -> None:
        if not test(value):
            raise CardError(f"{place} must be {description}, not {json.dumps(value)[:80]}")

    return rule


def one_of(*words: str) -> Rule:
    def rule(value: Any, place: str) -> None:
        if value not in words:
            raise CardError(f"{place} cannot be {value!r}; {suggestion(value, words)}")

    return rule


def section(**rules: Rule) -> Rule:
    def rule(value: Any, place: str) -> None:
        must_be("a dict", lambda given: isinstance(given, dict))(value, place)
        for key, entry in value.items():
            if key not in rules:
                raise CardError(f"{place} has an unknown key {key!r}; {suggestion(key, rules)}")
            rules[key](entry, f"{place}.{key}")

    return rule
