"""What the nSVM does: how Algorithm 1 converges, its loss, and the functions that it learns."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from edge_nsvm.benchmarks.reproduce import plots
from edge_nsvm.benchmarks.reproduce.channel import Words
from edge_nsvm.benchmarks.reproduce.plots import Panel
from edge_nsvm.benchmarks.reproduce.scores import Scores
from edge_nsvm.benchmarks.reproduce.study import Arrays, Study
from edge_nsvm.training.estimators.additive import functions_at
from edge_nsvm.training.estimators.algorithm1 import descend
from edge_nsvm.training.estimators.lanes import Array
from edge_nsvm.training.estimators.primal import Primal
from edge_nsvm.training.estimators.svm import solve_precomputed

_REGULARISATIONS = (1e-5, 1e-4, 1e-3)
_MARGINS = (0.01, 0.05, 0.2, 1.0)
_RECORDED_EPOCHS = 25
_FUNCTIONS = 6


def behaviour(study: Study) -> Iterator[str]:
    words = Words(study, study.chosen("fmd"), "grey")
    yield (
        f"## Convergence\n\nAlgorithm 1 with the χ² kernel on {words.data.title}'s grey words. The "
        "rate falls tenfold half way. No setting was chosen from these curves."
    )
    yield _convergence(words)
    yield (
        "## The loss in one dimension\n\nThe hinge loss of one positive example with x = 0.2. A "
        "term cannot pass x (intersection) or 2x (χ²), so a larger margin is never reached."
    )
    yield _losses(study)
    yield (
        "## The learned functions\n\nThe first class's h_d for the dimensions that weigh most in "
        "the χ² SVM, and the distilled χ² nSVM's single-weight versions, in the SVM's units."
    )
    yield _functions(words)


def _convergence(words: Words) -> str:
    groups = {
        f"m = {Primal.margin:g}": {
            f"λ = {each:g}": Primal("chi2", regularisation=each) for each in _REGULARISATIONS
        },
        f"λ = {Primal.regularisation:g}": {
            f"m = {each:g}": Primal("chi2", margin=each) for each in _MARGINS
        },
    }
    grid = []
    for title, primals in groups.items():
        runs = {label: _history(words, primal) for label, primal in primals.items()}
        epochs = next(iter(runs.values()))["epoch"]
        objectives, aps = ({k: run[key] for k, run in runs.items()} for key in ("objective", "ap"))
        grid.append(
            [
                Panel(title, "Epoch", "Training objective", epochs, objectives, "log"),
                Panel(title, "Epoch", "Test mAP, %", epochs, aps),
            ]
        )
    return plots.curves(words.study, "convergence", "Convergence for several λ and m", grid)


def _history(words: Words, primal: Primal) -> Arrays:
    rate, epochs = words.rate(primal.kernel), words.study.sizes.epochs

    def compute() -> Arrays:
        (train, test), signs = words.rows(primal.kernel), words.data.train.signs
        steps = descend(primal, train, signs, rate, epochs, np.random.RandomState(0))
        history = [
            (
                epoch,
                primal.objective(train, signs, weights, biases).mean(),
                Scores(words.data.test.signs, primal.similarity(test, weights)).mean_ap,
            )
            for epoch, (weights, biases) in enumerate(steps, 1)
            if epoch == 1 or epoch % max(1, epochs // _RECORDED_EPOCHS) == 0
        ]
        return dict(zip(("epoch", "objective", "ap"), np.transpose(history), strict=True))

    return words.remember("convergence", compute, primal, rate, epochs)


def _term(kernel: str, x: Array, w: Array) -> Array:
    """The kernel in one dimension, as len(x) × len(w)."""
    return Primal(kernel).similarity(sparse.csr_array(x[:, None], dtype=np.float32), w[None])


def _losses(study: Study) -> str:
    w, panels = np.linspace(-1, 1, 201), []
    for kernel, title in (("intersection", "Intersection"), ("chi2", "χ²")):
        scores = _term(kernel, np.array([0.2]), w)[0]
        losses = {f"m = {margin:g}": np.maximum(0, margin - scores) for margin in _MARGINS}
        panels.append(Panel(title, "w", "Loss", w, losses))
    return plots.curves(study, "loss", "The one-dimensional loss for several margins", [panels])


def _functions(words: Words) -> str:
    rows, matrix = words.rows("chi2")[0], words.matrices("chi2")[0]
    signs, model = words.data.train.signs[:, :1], words.distilled_model("chi2")
    coefficients, _ = solve_precomputed(matrix, signs, words.settings("chi2")[0])
    unit = (matrix @ coefficients).std() / model["train"][:, 0].std()
    means = functions_at(rows, coefficients, "chi2", rows.mean(axis=0))[:, 0]
    panels = []
    for d in np.argsort(-np.abs(means))[:_FUNCTIONS]:
        column = rows[:, [d]]
        x = np.linspace(0, np.quantile(column.data, 0.95), 60)
        exact = [functions_at(column, coefficients, "chi2", at[None])[0, 0] for at in x]
        single = unit * _term("chi2", x, model["weights"][d, :1])[:, 0]
        both = {"Kernel SVM": np.array(exact), "nSVM": single}
        panels.append(Panel(f"d = {d}", "x, thousandths", "h_d(x)", x * 1000, both))
    grid = [panels[: _FUNCTIONS // 2], panels[_FUNCTIONS // 2 :]]
    return plots.curves(words.study, "functions", "The learned functions h_d", grid)
