"""`edge-nsvm evaluate`."""

import logging
from pathlib import Path

import click

from edge_nsvm.cli.options import json_option, model_option
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.inference.thresholds import parse_thresholds
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN
from edge_nsvm.training.evaluation import evaluation
from edge_nsvm.training.evaluation.text import to_json, to_text

_log = logging.getLogger(__name__)


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@model_option
@json_option
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Also write a page with charts and every mistake.",
)
@click.option(
    "--unknown",
    type=float,
    default=DEFAULT_UNKNOWN,
    show_default=True,
    metavar="SHARE",
    help="The share of known photos that may be reported unknown.",
)
@click.option(
    "--threshold",
    "thresholds",
    multiple=True,
    metavar="CLASS=CONFIDENCE",
    help="Report this class as unknown under this confidence, such as open=0.9. Repeatable.",
)
@click.option(
    "--cascade/--no-cascade",
    default=None,
    help="Run the backbone only on unsure photos, or on all.  [default: as trained]",
)
@click.option(
    "--view",
    type=click.Choice(["ignore"]),
    help="Also judge photos that are blank or of another scene, as `run` then does.",
)
def evaluate(
    data: Path,
    model_path: Path,
    as_json: bool,
    report: Path | None,
    unknown: float,
    cascade: bool | None,
    thresholds: tuple[str, ...] = (),
    view: str | None = None,
) -> None:
    """Measure a model on DATA, which is laid out as for training it."""
    least = parse_thresholds(thresholds)
    with Classifier(
        model_path, unknown=unknown, cascade=cascade, thresholds=least, judge_blank=bool(view)
    ) as classifier:
        findings = evaluation.evaluate(data, classifier, progress_bar, report=report)
    click.echo(to_json(findings) if as_json else to_text(findings))
    if report:
        _log.info("Wrote %s", report)
