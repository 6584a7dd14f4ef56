"""Named values that say what they are, so that an output can write one that it has never met."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, TypeAlias


class Kind(StrEnum):
    TEXT = auto()
    FLAG = auto()
    CHOICE = auto()
    """One of the field's `options`."""
    COUNT = auto()
    """How many, or how much, there is now."""
    TOTAL = auto()
    """A number that only rises, until it starts again."""
    MEASURE = auto()
    """A number that may differ in every frame."""
    PARTS = auto()
    """Measures by name, of which `total` stands for all where there is room for one."""
    DETAIL = auto()
    """Any JSON. It has no column, topic or variable."""


@dataclass(frozen=True, eq=False)
class Field:
    """Declared once, as a constant. Its value is ready for JSON, and is None where not known.

    A value may also be a dict of such values by class, or a dict of those dicts.
    """

    name: str
    """Its key in JSON."""
    kind: Kind
    unit: str = ""
    title: str | None = None
    """What people call it, with `{}` for the class. Only a field with a title is shown to them, on
    the console, the page and in Home Assistant. The empty title is that of a record's main value.
    """
    short: str = ""
    """Its name in columns, topics and variables, where that is not `name`."""
    options: tuple[str, ...] = ()
    usual: object = ...
    """A value that a line of text need not mention."""
    quantity: str = ""
    """What is measured, as Home Assistant names it: `water`, `energy`, `duration`."""

    def singles(self, value: Any, path: tuple[str, ...] = ()) -> Iterator["Single"]:
        if self.kind is Kind.DETAIL:
            return
        if not isinstance(value, dict):
            yield Single(self, path, value)
        elif self.kind is Kind.PARTS:
            yield Single(self, path, value["total"])
        else:
            for key, each in value.items():
                yield from self.singles(each, (*path, key))


Fields: TypeAlias = Mapping[Field, Any]


@dataclass(slots=True)
class Single:
    """One plain value of a field, and the keys that lead to it."""

    field: Field
    path: tuple[str, ...]
    value: Any

    @property
    def names(self) -> tuple[str, ...]:
        return self.field.short or self.field.name, *self.path

    def __str__(self) -> str:
        field, value = self.field, self.value
        if value is None:
            text = "?"
        elif field.kind is Kind.FLAG:
            text = "on" if value else "off"
        else:
            text = f"{value:.2f}" if field.kind is Kind.MEASURE else str(value)
        words = (text, *self.path) if self.path else (field.title and self.names[0], text)
        return " ".join(filter(None, (*words, field.unit)))


def singles(fields: Fields) -> list[Single]:
    return [single for field, value in fields.items() for single in field.singles(value)]


def titled(fields: Fields) -> dict[Field, Any]:
    return {field: value for field, value in fields.items() if field.title is not None}


def as_json(fields: Fields) -> dict[str, Any]:
    return {field.name: value for field, value in fields.items()}


def as_words(fields: Fields) -> list[str]:
    """A phrase for each field that people are shown, such as `2 bolt, 0 nut` or `view lost`."""
    return [
        ", ".join(map(str, field.singles(value)))
        for field, value in fields.items()
        if field.title is not None and value != field.usual
    ]


def blank(fields: Fields) -> dict[Field, Any]:
    """The same fields, with no value known."""
    return {field: _blank(value) for field, value in fields.items()}


def _blank(value: object) -> object:
    if isinstance(value, dict):
        return {key: _blank(each) for key, each in value.items()}
    return [] if isinstance(value, list) else None
