"""`edge-nsvm doctor`."""

import json
import sys
from dataclasses import asdict

import click
from tabulate import tabulate

from edge_nsvm.cli.diagnosis import run_checks
from edge_nsvm.cli.options import json_option

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@click.option("--camera", metavar="SOURCE", help="The camera to try, as for `run`.")
@json_option
def doctor(camera: str | None, as_json: bool) -> None:
    """Check this machine, and give the fix for each fault."""
    checks = list(run_checks(camera))
    ok = all(check.status != "error" for check in checks)
    if as_json:
        click.echo(json.dumps({"ok": ok, "checks": list(map(asdict, checks))}, ensure_ascii=False))
    else:
        rows = [
            (
                click.style(check.status, fg=_COLOURS[check.status]),
                check.name,
                check.finding + (f"\nFix: {check.fix}" if check.fix else ""),
            )
            for check in checks
        ]
        click.echo(tabulate(rows, tablefmt="plain", disable_numparse=True))
    sys.exit(0 if ok else 1)
