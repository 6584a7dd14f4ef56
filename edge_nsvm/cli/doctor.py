"""`edge-nsvm doctor`."""

import json
import sys
from dataclasses import asdict

import click

from edge_nsvm.cli.diagnosis import run_checks
from edge_nsvm.cli.options import json_option

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@click.option("--camera", metavar="SOURCE", help="The camera to try, as for `run`.")
@json_option
def doctor(camera: str | None, as_json: bool) -> None:
    """Check this machine, and give the fix for each fault."""
    checks = []
    for check in run_checks(camera):
        checks.append(check)
        if not as_json:
            status = click.style(f"{check.status:<8}", fg=_COLOURS[check.status])
            click.echo(f"{status} {check.name:<11} {check.finding}")
            if check.fix:
                click.echo(f"{'':<20} Fix: {check.fix}")
    ok = all(check.status != "error" for check in checks)
    if as_json:
        click.echo(json.dumps({"ok": ok, "checks": list(map(asdict, checks))}, ensure_ascii=False))
    sys.exit(0 if ok else 1)
