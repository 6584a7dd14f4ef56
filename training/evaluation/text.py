"""Findings for a terminal, and as JSON."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from tabulate import tabulate

from edge_nsvm.training.evaluation.findings import Cell, Findings, Table

_SHORT_NAME = 7


def to_json(findings: Findings) -> str:
    fields = vars(findings.summary) | {"advice": findings.advice}
    return json.dumps(fields, ensure_ascii=False, default=asdict)


def to_text(findings: Findings) -> str:
    headlines: list[Sequence[str]] = list(findings.headlines)
    if skipped := findings.summary.skipped:
        headlines.append(("Skipped", str(len(skipped)), "could not be read"))
    wrapper = textwrap.TextWrapper(100, "- ", "  ", break_long_words=False, break_on_hyphens=False)
    advice = map(wrapper.fill, findings.advice)
    blocks = [_plain(headlines, (), ("left", "right")), *map(_table, findings.tables)]
    return "\n\n".join([*blocks, "\n".join(advice)]).rstrip()


def _table(table: Table) -> str:
    headings = list(table.headings)
    rows = [[name, *map(_cell, cells)] for name, cells in table.rows]
    # Numbers stand for long names only, since over the digits 0 to 9 they would be one too high.
    if table.matrix and any(len(name) > _SHORT_NAME for name, _ in table.rows):
        for number, row in enumerate(rows, 1):
            headings[number], row[0] = str(number), f"{number}. {row[0]}"
    return f"{table.title}\n{_plain(rows, headings, ['left'] + ['right'] * (len(headings) - 1))}"


def _cell(cell: Cell) -> str:
    return f"[{cell.text}]" if cell.look == "bars in-use" else cell.text or "."


def _plain(rows: Iterable[Sequence[str]], headings: Sequence[str], sides: Sequence[str]) -> str:
    return tabulate(rows, headings, "plain", disable_numparse=True, colalign=sides)
