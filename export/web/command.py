"""`edge-nsvm export web`."""

import shlex
from pathlib import Path

import click

from edge_nsvm.cli.options import model_option
from edge_nsvm.export.web.site import DEFAULT_TITLE, download_bytes, export_web

_PATH = click.Path(path_type=Path)


@click.command()
@model_option
@click.option("-o", "--output", type=_PATH, default="web", show_default=True, help="The folder.")
@click.option("--zones", type=_PATH, help="A zones file. Its models and its view go along.")
@click.option(
    "--title", default=DEFAULT_TITLE, show_default=True, help="The page's and the app's name."
)
def web(model_path: Path, output: Path, zones: Path | None, title: str) -> None:
    """Write a static folder for browsers and Node: a module, and a page for a phone's camera."""
    files = export_web(model_path, output, zones=zones or (), title=title)
    size_kib = sum(map(download_bytes, files.values())) / 1024
    click.echo(
        f"Wrote {output} ({size_kib:,.0f} KiB compressed). For a phone, put it on any HTTPS host."
    )
    click.echo("To try it here, run this and open http://127.0.0.1:8000:")
    click.echo(f"  python -m http.server -b 127.0.0.1 -d {shlex.quote(str(output))}")
