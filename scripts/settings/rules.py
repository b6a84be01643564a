"""The kinds of value that a setting can take."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any


@dataclass(frozen=True)
class Rule:
    """What a setting accepts, in words and as a test."""

    expected: str
    accepts: Callable[[Any], bool]

    def or_none(self) -> "Rule":
        """This rule, or no value."""
        return self | Rule("None", lambda value: value is None)

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.expected}, or {other.expected}", lambda value: self.accepts(value) or other.accepts(value))


FLAG = Rule("True or False, with a capital on the command line", lambda value: isinstance(value, bool))
PATH = Rule(
    "a path (write one that looks like a number or a list as ./2021)",
    lambda value: isinstance(value, str | PurePath) and value != "",
)


def whole(least: int, most: float = math.inf) -> Rule:
    """An integer from `least` to `most`."""
    return Rule(f"a whole number {_span(least, most)}", lambda value: type(value) is int and least <= value <= most)


def number(least: float, most: float = math.inf) -> Rule:
    """A finite number from `least` to `most`."""
    return Rule(f"a number {_span(least, most)}", lambda value: _is_number(value) and least <= value <= most)


POSITIVE = Rule("a number above 0", lambda value: _is_number(value) and value > 0)


def one_of(options: Iterable[str]) -> Rule:
    """One of the names."""
    names = tuple(options)
    return Rule(f"one of {', '.join(names)}", lambda value: value in names)


def list_of(rule: Rule, least: int, most: float = math.inf, distinct: bool = False) -> Rule:
    """From `least` to `most` values, each by `rule`."""
    length = str(least) if least == most else _span(least, most).removeprefix("from ").removeprefix("of ")
    return Rule(
        f"a list such as [a,b] of {length} {'different ' if distinct else ''}values, each {rule.expected}",
        lambda value: (
            isinstance(value, list | tuple)
            and least <= len(value) <= most
            and all(map(rule.accepts, value))
            and not (distinct and len(set(value)) < len(value))
        ),
    )


def fields(rules: Mapping[str, Rule]) -> Rule:
    """A mapping with some of these keys, each by its rule."""
    return Rule(
        "a mapping with some of: " + "; ".join(f"{name}, {rule.expected}" for name, rule in rules.items()),
        lambda value: isinstance(value, dict) and all(key in rules and rules[key].accepts(value[key]) for key in value),
    )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _span(least: float, most: float) -> str:
    return f"of {least} or more" if most == math.inf else f"from {least} to {most}"
