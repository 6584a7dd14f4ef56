"""Writes a report as JSON, and as one HTML page that needs no other file and runs no script."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

from edge_nsvm.benchmarks.bench.plots import plots
from edge_nsvm.benchmarks.bench.report import TOTAL, Run, to_json
from edge_nsvm.benchmarks.bench.tables import Table, details, notes, tables
from edge_nsvm.common.files import write_atomically

_TEMPLATE = Path(__file__).parent / "assets" / "bench.html"


def report_paths(output: Path) -> tuple[Path, Path]:
    """`output` may have either suffix, or none."""
    stem = output.with_suffix("") if output.suffix.lower() in (".json", ".html") else output
    return Path(f"{stem}.json"), Path(f"{stem}.html")


def write_report(runs: Sequence[Run], output: Path) -> None:
    page = Template(_TEMPLATE.read_text("utf-8")).substitute(
        machines=escape(", ".join(run.machine for run in runs)),
        sections="\n".join(map(_section, tables(runs))),
        details=_grid(details(runs), "details"),
        notes="".join(f"<li>{escape(note)}</li>" for note in notes(runs)),
    )
    for path, text in zip(report_paths(output), (f"{to_json(runs)}\n", page), strict=True):
        write_atomically(path, text.encode())


def _section(table: Table) -> str:
    rows = [[row.machine, row.subject, *table.cells(row), row.basis] for row in table.rows]
    body = _grid([["Machine", "Model", *table.parts, "Basis"], *rows], "figures")
    if drawn := plots(table):
        shown = " open" if TOTAL in table.parts else ""  # The plots give no stage's own figure.
        body = f"{drawn}<details{shown}><summary>As a table</summary>{body}</details>"
    return f"<section><h2>{table.title}</h2>{body}</section>"


def _grid(rows: Sequence[Sequence[str]], style: str) -> str:
    head = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in rows[0])
    # On a phone a row becomes a list, in which each cell carries its column's title.
    starts = [f'<td data-title="{escape(title)}">' for title in rows[0]]
    cells = (zip(starts, map(escape, row), strict=True) for row in rows[1:])
    body = "".join(f"<tr>{''.join(f'{a}{b}</td>' for a, b in row)}</tr>" for row in cells)
    return f'<div class="wide"><table class="{style}"><tr>{head}</tr>{body}</table></div>'
