"""What evaluating a locating or an anomaly model found, as text and as a page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from edge_nsvm.common.files import write_atomically
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.evaluation.report import image_tag, thumbnail
from edge_nsvm.training.evaluation.text import trade_off_lines
from edge_nsvm.training.evaluation.trade_off import TradeOffs, section

_PICTURED = 60
_SIDE = 480


@dataclass(frozen=True)
class Figure:
    path: Path
    caption: str
    draw: Callable[[Pixels, Pixels], Pixels]
    """From the photo and a thumbnail of its view, the picture to show."""


@dataclass(frozen=True)
class Findings:
    fields: Mapping[str, Any]
    """What `evaluate --json` prints, beside the trade-off and the advice."""
    headlines: Sequence[tuple[str, str, str]]
    """Each with its name, its value and a remark."""
    table: Sequence[Sequence[str]]
    """Under a row of headings."""
    advice: Sequence[str]
    galleries: Sequence[tuple[str, str, Sequence[Figure]]]
    """Each with its title, how to read it, and its figures with the worst first."""
    trade_off: TradeOffs

    def as_json(self) -> dict[str, Any]:
        points = {name: list(map(asdict, each)) for name, each in self.trade_off.items()}
        return {**self.fields, "trade_off": points, "advice": self.advice}

    def text(self) -> str:
        lines = [
            f"{name:<20}{value:>8}  {remark}".rstrip() for name, value, remark in self.headlines
        ]
        width = max(len(row[0]) for row in self.table)
        rows = [
            name.ljust(width) + "".join(f"{c:>13}" for c in cells) for name, *cells in self.table
        ]
        rows += ["", *trade_off_lines(self.trade_off)]
        return "\n".join([*lines, "", *rows, *(f"\n{note}" for note in self.advice)])


def on_duplicates(fingerprints: Sequence[Pixels], model: Model) -> list[str]:
    """Good parts all look alike, so only the very same picture is worth a word."""
    taught = {row.tobytes() for row in model.fingerprints}
    if seen := sum(row.tobytes() in taught for row in fingerprints):
        return [
            f"The model learned from {seen} of these {len(fingerprints)} photos, which flatters "
            "the figures. Test on photos taken at another time."
        ]
    return []


def write_findings(findings: Findings, model: Model, data: Path, about: str, path: Path) -> None:
    template = (Path(__file__).parent / "assets" / "report.html").read_text("utf-8")
    page = Template(template.partition("<h2>Confusion")[0]).substitute(
        data=escape(as_text(str(data))),
        about=escape(about),
        headlines="".join(
            f"<div><dt>{name}</dt><dd><b>{value}</b>{escape(remark)}</dd></div>"
            for name, value, remark in findings.headlines
        ),
        advice=_tags("li", findings.advice or ["Nothing stands out."]),
    )
    headings, *rows = findings.table
    body = "".join(f"<tr>{_tags('th', row[:1])}{_tags('td', row[1:])}</tr>" for row in rows)
    page += f"<h2>By {headings[0]}</h2>"
    page += '<div class="wide"><table class="classes" style="white-space: nowrap">'
    page += f"<tr>{_tags('th', headings)}</tr>{body}"
    page += f"</table></div>{section(findings.trade_off)}"
    for title, note, figures in findings.galleries:
        photos = f"{len(figures):,} photos, the worst first" if figures[1:] else "One photo"
        count = f"{photos}. {note}" if figures else "None."
        shown = "".join(_figure(figure, model) for figure in figures[:_PICTURED])
        named = _tags("li", (f"{_name(each)}: {each.caption}" for each in figures[_PICTURED:]))
        page += f'<h2>{title}</h2><p>{count}</p><div class="mistakes">{shown}</div><ul>{named}</ul>'
    write_atomically(path, f"{page}</body></html>\n".encode())


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _name(figure: Figure) -> str:
    return as_text(str(Path(*figure.path.parts[-2:])))


def _figure(figure: Figure, model: Model) -> str:
    pixels = read_image(figure.path, levels=model.view.levels)
    picture = figure.draw(pixels, np.ascontiguousarray(thumbnail(model.view.apply(pixels), _SIDE)))
    return (
        f'<figure style="display: block">{image_tag(picture, "The photo, marked")}<figcaption>'
        f"{escape(figure.caption)}<small>{escape(_name(figure))}</small></figcaption></figure>"
    )
