"""python -m edge_nsvm.benchmarks.reproduce DATA"""

from pathlib import Path

import click

from edge_nsvm.cli import run_command
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.progress import progress_bar

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--cache",
    type=_FOLDER,
    default="build/reproduce",
    show_default=True,
    help="Keeps features and finished steps.",
)
@click.option(
    "--output", type=_FOLDER, help="[default: docs/results/reproduction; with --small, CACHE/small]"
)
@click.option(
    "--only",
    multiple=True,
    metavar="PAGE",
    help="Write only this page, such as scoring. Repeatable.",
)
@click.option("--small", is_flag=True, help="A few images and words, to check the command.")
def main(data: Path, cache: Path, output: Path | None, only: tuple[str, ...], small: bool) -> None:
    """Write the published tables and plots for the data sets in DATA.

    DATA holds any of fmd/, scene15/, voc2007/, mit67/ and hat/. A run that is stopped continues
    from its cache.
    """
    with needs_extra("train"):
        from edge_nsvm.benchmarks.reproduce.data import find_sets
        from edge_nsvm.benchmarks.reproduce.report import reproduce
        from edge_nsvm.benchmarks.reproduce.study import SMALL, Sizes, Study

    sizes = SMALL if small else Sizes()
    output = output or (cache / "small" if small else Path("docs/results/reproduction"))
    study = Study(find_sets(data, sizes.per_class), sizes, cache, output, progress_bar)
    for page in reproduce(study, only):
        click.echo(f"Wrote {page}")


if __name__ == "__main__":
    run_command(main)
