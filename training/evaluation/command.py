"""`edge-nsvm evaluate`."""

import json
import logging
from dataclasses import asdict
from pathlib import Path

import click

from edge_nsvm.cli.options import json_option, model_option
from edge_nsvm.common.files import check_writable
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN
from edge_nsvm.training.evaluation.evaluation import evaluate as evaluate_folder
from edge_nsvm.training.evaluation.report import write_report
from edge_nsvm.training.evaluation.text import describe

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
    "--cascade/--no-cascade",
    default=None,
    help="Run the backbone only on unsure photos, or on all.  [default: as trained]",
)
def evaluate(
    data: Path,
    model_path: Path,
    as_json: bool,
    report: Path | None,
    unknown: float,
    cascade: bool | None,
) -> None:
    """Measure a model on DATA, which has a folder of photos per class."""
    if report:
        check_writable(report)
    with Classifier(model_path, unknown=unknown, cascade=cascade) as classifier:
        evaluation = evaluate_folder(data, classifier, progress_bar)
        if as_json:
            fields = {**asdict(evaluation.summary), "advice": evaluation.advice}
            click.echo(json.dumps(fields, ensure_ascii=False))
        else:
            click.echo(describe(evaluation))
        if report:
            write_report(evaluation, classifier, report, model_path)
            _log.info("Wrote %s", report)
