"""Filling in a page."""

from pathlib import Path

from jinja2 import StrictUndefined, Template


def render(template: Path, **values: object) -> str:
    """Every value is escaped as HTML."""
    text = template.read_text("utf-8")
    return Template(text, autoescape=True, undefined=StrictUndefined, trim_blocks=True).render(
        values
    )
