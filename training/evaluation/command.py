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
from edge_nsvm.inference.thresholds import parse_thresholds
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN
from edge_nsvm.training.evaluation.counting import evaluate_counting
from edge_nsvm.training.evaluation.evaluation import evaluate as evaluate_folder
from edge_nsvm.training.evaluation.findings import write_findings
from edge_nsvm.training.evaluation.inspection import evaluate_inspection
from edge_nsvm.training.evaluation.report import describe_run, write_report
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
def evaluate(
    data: Path,
    model_path: Path,
    as_json: bool,
    report: Path | None,
    unknown: float,
    cascade: bool | None,
    thresholds: tuple[str, ...] = (),
) -> None:
    """Measure a model on DATA, which is laid out as for training it."""
    if report:
        check_writable(report)
    least = parse_thresholds(thresholds)
    with Classifier(model_path, unknown=unknown, cascade=cascade, thresholds=least) as classifier:
        if (model := classifier.model).task != "classify":
            measure = evaluate_counting if model.task == "locate" else evaluate_inspection
            findings = measure(data, classifier, progress_bar)
            found = findings.as_json()
            click.echo(json.dumps(found, ensure_ascii=False) if as_json else findings.text())
            if report:
                write_findings(findings, model, data, describe_run(model, model_path), report)
                _log.info("Wrote %s", report)
            return
        evaluation = evaluate_folder(data, classifier, progress_bar)
        if as_json:
            fields = {**asdict(evaluation.summary), "advice": evaluation.advice}
            click.echo(json.dumps(fields, ensure_ascii=False))
        else:
            click.echo(describe(evaluation))
        if report:
            write_report(evaluation, classifier, report, model_path)
            _log.info("Wrote %s", report)
