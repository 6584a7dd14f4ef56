"""Filling in a page."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined


def render(template: Path, **values: object) -> str:
    """Every value is escaped as HTML."""
    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.from_string(template.read_text("utf-8")).render(values)
