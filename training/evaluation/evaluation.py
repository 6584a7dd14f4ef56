"""Evaluating a model on a labelled folder."""

from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.evaluation.advice import advise
from edge_nsvm.training.evaluation.outcomes import Outcomes, classify_folder
from edge_nsvm.training.evaluation.small_differences import on_small_differences
from edge_nsvm.training.evaluation.summary import Summary, summarise


@dataclass(frozen=True)
class Evaluation:
    data: Path
    outcomes: Outcomes
    summary: Summary
    advice: tuple[str, ...]
    has_backbone: bool = False


def evaluate(data: Path, classifier: Classifier, progress: Progress = silent) -> Evaluation:
    """`data` holds a folder per class, or `train/` and `test/`, of which `test/` is used."""
    outcomes = classify_folder(data, classifier, progress)
    summary = summarise(outcomes)
    model = classifier.model
    photo_counts = dict(zip(model.classes, model.photo_counts, strict=True))
    advice = advise(outcomes, summary, photo_counts, model.fingerprints)
    labels = [summary.classes.index(each.truth) for each in outcomes.taught]
    tested = Dataset(summary.classes, tuple(each.path for each in outcomes.taught), tuple(labels))
    advice += tuple(on_small_differences(tested, summary.confusion, model.view))
    return Evaluation(data, outcomes, summary, advice, model.head.backbone is not None)
