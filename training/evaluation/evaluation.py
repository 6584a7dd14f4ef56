"""Evaluating a model of any task."""

import os
from pathlib import Path

from edge_nsvm.common.files import check_writable
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.model import Model
from edge_nsvm.training.evaluation.findings import Findings
from edge_nsvm.training.evaluation.report import write_report
from edge_nsvm.training.tasks import find_task


def evaluate(
    data: str | os.PathLike[str],
    classifier: Classifier | Model | str | os.PathLike[str],
    progress: Progress = silent,
    *,
    report: str | os.PathLike[str] | None = None,
) -> Findings:
    """`data` is laid out as for training. Where it has a test part, that is used."""
    if report:
        check_writable(Path(report))
    if not isinstance(classifier, Classifier):
        classifier = Classifier(classifier)
    findings = find_task(classifier.model.task).evaluate(Path(data), classifier, progress)
    if report:
        write_report(findings, classifier.model, Path(data), Path(report))
    return findings
