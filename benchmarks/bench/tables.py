"""A report's figures as one table per metric, and as Markdown that also reads well as text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from edge_nsvm.benchmarks import result_page
from edge_nsvm.benchmarks.bench.report import METRICS, Figure, Run


@dataclass(frozen=True)
class Row:
    machine: str
    subject: str
    figures: Mapping[str, Figure]
    """By part."""

    @property
    def basis(self) -> str:
        """Of each figure in turn, where they differ."""
        bases = [figure.basis for figure in self.figures.values()]
        return ", ".join(bases if len(set(bases)) > 1 else bases[:1])


@dataclass(frozen=True)
class Table:
    metric: str
    parts: tuple[str, ...]
    rows: tuple[Row, ...]

    @property
    def title(self) -> str:
        return METRICS[self.metric]

    def cells(self, row: Row) -> list[str]:
        return [show(row.figures[part]) if part in row.figures else "" for part in self.parts]


def tables(runs: Sequence[Run]) -> Iterator[Table]:
    for metric in METRICS:
        found: dict[tuple[str, str], dict[str, Figure]] = {}
        for run in runs:
            for figure in (figure for figure in run.figures if figure.metric == metric):
                found.setdefault((run.machine, figure.subject), {})[figure.part] = figure
        parts = tuple(dict.fromkeys(part for figures in found.values() for part in figures))
        rows = tuple(
            Row(*key, {part: figures[part] for part in parts if part in figures})
            for key, figures in found.items()
        )
        if rows:
            yield Table(metric, parts, rows)


def notes(runs: Sequence[Run]) -> list[str]:
    """Each once, with its machines unless it holds for all."""
    machines: dict[str, list[str]] = {}
    for run in runs:
        for note in run.notes:
            machines.setdefault(note, []).append(run.machine)
    return [
        note if len(names) == len(runs) else f"{', '.join(names)}: {note}"
        for note, names in machines.items()
    ]


def details(runs: Sequence[Run]) -> list[list[str]]:
    """A row of titles, then a row per detail with a column per machine."""
    keys = dict.fromkeys(key for run in runs for key in run.details)
    rows = [[key, *(run.details.get(key, "") for run in runs)] for key in keys]
    return [["", *(run.machine for run in runs)], *rows]


def show(figure: Figure) -> str:
    if figure.low is None:
        return number(figure.value, 3)
    low, high = (number(end, 2) for end in figure.span)
    return f"about {low}" if low == high else f"{low}–{high}"


def number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:.{digits}g}"


def markdown(runs: Sequence[Run]) -> str:
    skipped = int(len(runs) == 1)
    header, *facts = details(runs)
    sections = {"Machine and versions": result_page.table(header, facts)}
    for table in tables(runs):
        rows = [[row.machine, row.subject, *table.cells(row), row.basis] for row in table.rows]
        titles = ["Machine", "Model", *table.parts, "Basis"]
        sections[table.title] = result_page.table(titles[skipped:], (r[skipped:] for r in rows))
    sections["Notes"] = "\n".join(f"- {note}" for note in notes(runs))
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items())
