"""`python -m edge_nsvm.benchmarks.compare DATA`."""

import json
import tempfile
from pathlib import Path

import click

from edge_nsvm.benchmarks.compare.costs import measure_costs
from edge_nsvm.benchmarks.compare.exported import measure_exports
from edge_nsvm.benchmarks.compare.mobilenets import measure_peers
from edge_nsvm.benchmarks.compare.plot import draw
from edge_nsvm.benchmarks.compare.profiles import measure_cascades, measure_profiles
from edge_nsvm.benchmarks.compare.report import page
from edge_nsvm.benchmarks.compare.results import Results
from edge_nsvm.benchmarks.compare.sets import Places
from edge_nsvm.benchmarks.compare.unknowns import measure_unknowns
from edge_nsvm.cli import run_command
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.progress import progress_bar

PARTS = {
    "peers": measure_peers,
    "profiles": measure_profiles,
    "cascades": measure_cascades,
    "unknowns": measure_unknowns,
    "exports": measure_exports,
    "costs": measure_costs,
}
"""In order: the last three use models that the first three leave in the cache."""

_FOLDER = click.Path(path_type=Path, file_okay=False)


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.option(
    "--part",
    "parts",
    type=click.Choice(list(PARTS)),
    multiple=True,
    help="Measure only this, and keep the other figures. May be repeated.",
)
@click.option(
    "--cache",
    type=_FOLDER,
    default=Path(tempfile.gettempdir()) / "compare-cache",
    help="For the MobileNets' embeddings and the trained models.",
)
@click.option("--output", type=_FOLDER, default=Path("docs/results"), show_default=True)
def main(data: Path, parts: tuple[str, ...], cache: Path, output: Path) -> None:
    """Compare the profiles with three MobileNets, on the sets in DATA."""
    for folder in (cache, output):
        folder.mkdir(parents=True, exist_ok=True)
    stored = output / "compare.json"
    figures = json.loads(stored.read_bytes()) if stored.exists() else {}
    for name, measure in PARTS.items():
        # A cascade's time is among the costs.
        if name in parts or not parts or (name == "costs" and "cascades" in parts):
            figures[name] = measure(Places(data, cache), progress_bar)
            write_atomically(stored, (json.dumps(figures, indent=1) + "\n").encode())
    if absent := [name for name in ("peers", "profiles", "costs") if name not in figures]:
        click.echo(f"Wrote {stored}. The page still needs: {', '.join(absent)}")
        return
    results = Results(**figures)
    write_atomically(output / "compare.md", page(results).encode())
    draw(results, output / "compare.png")
    click.echo(f"Wrote {output / 'compare.md'}")


if __name__ == "__main__":
    run_command(main)
