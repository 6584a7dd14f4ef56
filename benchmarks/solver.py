"""What one float16 vector per class loses against the exact kernel SVM on the same histograms."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.cli import run_command
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.estimators.export import as_matrix
from edge_nsvm.training.estimators.kernels import kernel_matrix, radial
from edge_nsvm.training.estimators.svm import solve_precomputed
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.augmentations import USUAL, Augmentation
from edge_nsvm.training.tasks.classify.examples import read_examples
from edge_nsvm.training.tasks.classify.solver import Problem, nsvm
from edge_nsvm.training.tasks.classify.solver.packed import AnyHistogram
from edge_nsvm.training.tasks.classify.trainer import TrainedWords, device_scores, train

_SETS = ("scene15", "trashnet", "fmd")
_GAMMAS = (0.5, 2.0)
_COSTS = (3.0, 30.0)


def _exact_scores(
    trained: TrainedWords, problem: Problem, tests: Sequence[AnyHistogram]
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Of the test photos, and of the trainer's held-out ones, which choose γ and C."""
    rows = as_matrix(problem.histograms, len(problem.prior))
    sums, test_sums = kernel_matrix(rows), kernel_matrix(as_matrix(tests, rows.shape[1]), rows)
    signs = np.where(problem.labels[:, None] == np.arange(problem.classes), 1.0, -1.0)
    photos = np.repeat([example.index for example in trained.examples], problem.augmentations)
    originals = np.arange(len(photos)) % problem.augmentations == 0

    def scores(
        taught: NDArray[np.bool_], others: NDArray[np.floating], gamma: float, cost: float
    ) -> NDArray[np.floating]:
        matrix = radial(sums[np.ix_(taught, taught)], gamma)
        coefficients, biases = solve_precomputed(matrix, signs[taught], cost * gamma)
        return np.asarray(radial(others[:, taught], gamma) @ coefficients + biases)

    def held_out(setting: tuple[float, float]) -> NDArray[np.floating]:
        sides = (np.isin(photos, [e.index for e in fold.held_out]) for fold in trained.folds)
        return np.vstack([scores(~held, sums[held & originals], *setting) for held in sides])

    tried = {setting: held_out(setting) for setting in product(_GAMMAS, _COSTS)}
    labels = _held_out_labels(trained)
    best = max(tried, key=lambda setting: mean_class_accuracy(labels, tried[setting].argmax(1)))
    return scores(np.ones(len(photos), bool), test_sums, *best), tried[best]


def _held_out_labels(trained: TrainedWords) -> list[int]:
    return [example.label for fold in trained.folds for example in fold.held_out]


def _gap(labels: Sequence[int], ours: NDArray[np.floating], exact: NDArray[np.floating]) -> str:
    """In points of mean class accuracy, with the standard error of the paired difference."""
    truth = np.array(labels)
    wins = (ours.argmax(1) == truth) * 1.0 - (exact.argmax(1) == truth)
    classes = [wins[truth == label] for label in np.unique(truth)]
    error = sum(each.var(ddof=1) / len(each) for each in classes) ** 0.5 / len(classes)
    return f"{100 * np.mean([each.mean() for each in classes]):+.1f} ± {100 * error:.1f}"


def _row(folder: Path) -> list[str]:
    trained, dataset = train(folder), read_classes(folder, "test")
    model = trained.model
    examples = read_examples(
        Photos(dataset.paths), dataset.labels, model.features, model.head.vocabulary, USUAL[:1], 0
    )
    tests = [example.histograms[Augmentation.ORIGINAL] for example in examples]
    problem = trained.recipe.problem(trained.examples, model.features, len(model.classes))
    weights, biases, _ = nsvm.solve_unrounded(problem)
    unrounded = []
    for histogram in tests:
        x, w = histogram.values[:, None].astype(np.float64), weights[histogram.bins]
        unrounded.append(np.exp((2 * x * w / (x + abs(w))).sum(0) / nsvm.GAMMA) + biases)
    labels = [example.label for example in examples]
    exact, held_out = _exact_scores(trained, problem, tests)
    ours = device_scores(trained.head.machine, examples, model.features)
    return [
        folder.name,
        *(
            f"{100 * mean_class_accuracy(labels, np.argmax(s, 1)):.2f}"
            for s in (exact, unrounded, ours)
        ),
        _gap(labels, ours, exact),
        _gap(_held_out_labels(trained), trained.held_out_scores, held_out),
    ]


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/solver.md")
def main(data: Path, output: Path) -> None:
    """DATA holds scene15/, trashnet/ and fmd/."""
    body = (
        "Mean class accuracy on the test photos, `balanced`. All three learn from the same "
        "histograms, augmented too. The exact SVM is scikit-learn's, one class against the rest, "
        "with γ and C chosen on the training photos. "
        "The last column is the same gap on the held-out training photos that made that choice. "
        "± is one standard error.\n\n"
    )
    header = [
        "Set",
        "Exact RBF-χ² SVM",
        "nSVM, float32",
        "nSVM, float16 file",
        "File against exact",
    ]
    body += table([*header, "In validation"], (_row(data / name) for name in _SETS)) + "\n"
    write_report(output, "The solver against the exact SVM", "solver DATA", body)


if __name__ == "__main__":
    run_command(main)
