"""Each classifier's test scores on one kind of features of one data set, cached step by step."""

import zlib
from collections import deque
from collections.abc import Callable

import numpy as np

from edge_nsvm.benchmarks.reproduce import features
from edge_nsvm.benchmarks.reproduce.data import DataSet
from edge_nsvm.benchmarks.reproduce.scores import Scores, choose_svm, folds
from edge_nsvm.benchmarks.reproduce.study import Arrays, Study
from edge_nsvm.training.estimators.algorithm1 import default_rate, descend
from edge_nsvm.training.estimators.distil import distil
from edge_nsvm.training.estimators.fusion import spread
from edge_nsvm.training.estimators.kernels import KERNELS, as_rows, gram, inner_kernel, radial
from edge_nsvm.training.estimators.lanes import Array, Rows
from edge_nsvm.training.estimators.primal import Primal
from edge_nsvm.training.estimators.svm import solve_precomputed

RATE_FACTORS = (0.1, 0.3, 1.0, 3.0)
# Rates are tried for a fifth of the epochs at five times λ, which shrinks weights as far.
_TRIAL_SPEED_UP = 5


class Kernels:
    """Features that are known by their kernel matrices alone."""

    def __init__(self, study: Study, data: DataSet, name: str, contents: list[Array]) -> None:
        self.study, self.data, self.name = study, data, name
        contents = [*contents, data.train.signs, data.test.signs]
        self._identity = [zlib.crc32(np.ascontiguousarray(each).data) for each in contents]

    def matrices(self, kernel: str) -> tuple[Array, Array]:
        """Training × training and test × training, before any exponential."""
        raise NotImplementedError

    def remember(self, step: str, compute: Callable[[], Arrays], *settings: object) -> Arrays:
        step = f"{self.data.name} {self.name}: {step}"
        return self.study.remember(step, (self._identity, settings), compute)

    def settings(self, kernel: str) -> tuple[float, float]:
        """The kernel SVM's C and γ."""

        def compute() -> Arrays:
            sums, signs = self.matrices(kernel)[0], self.data.train.signs
            return {"best": np.array(choose_svm(sums, signs, KERNELS[kernel].radial))}

        cost, gamma = self.remember(f"{kernel} settings", compute)["best"]
        return float(cost), float(gamma)

    def svm(self, kernel: str) -> Scores:
        cost, gamma = self.settings(kernel)
        is_radial = KERNELS[kernel].radial

        def compute() -> Arrays:
            train, test = (radial(m, gamma) if is_radial else m for m in self.matrices(kernel))
            coefficients, biases = solve_precomputed(train, self.data.train.signs, cost)
            return {"train": train @ coefficients + biases, "test": test @ coefficients + biases}

        settings = f"C = {cost:g}" + f", γ = {gamma:g}" * is_radial
        return self._scores(self.remember(f"{kernel} SVM", compute, cost, gamma), settings)

    def _scores(self, found: Arrays, settings: str = "") -> Scores:
        return Scores(self.data.test.signs, found["test"], spread(found["train"]), settings)


class Fisher(Kernels):
    def __init__(self, study: Study, data: DataSet) -> None:
        train, test = features.fisher_kernels(study, data)
        unit = train.diagonal().mean()  # So that the grid of C suits any normalisation.
        self._matrices = train / unit, test / unit
        super().__init__(study, data, "Fisher", [train, test])

    def matrices(self, kernel: str) -> tuple[Array, Array]:
        return self._matrices


class Words(Kernels):
    """Histograms of the "fast", "grey" or "colour" words."""

    def __init__(self, study: Study, data: DataSet, name: str, words: int | None = None) -> None:
        self.train, self.test = features.histograms(study, data, name, words or study.sizes.words)
        parts = [each for part in (self.train, self.test) for each in (part.data, part.indices)]
        super().__init__(study, data, name, parts)
        self._rows: dict[str, tuple[Rows, Rows]] = {}

    def rows(self, kernel: str) -> tuple[Rows, Rows]:
        norm = "chi2" if KERNELS[kernel].histogram else "linear"
        if norm not in self._rows:
            self._rows[norm] = as_rows(self.train, norm), as_rows(self.test, norm)
        return self._rows[norm]

    def matrices(self, kernel: str) -> tuple[Array, Array]:
        inner = inner_kernel(kernel)

        def compute() -> Arrays:
            train, test = self.rows(inner)
            return {"train": gram(train, train, inner), "test": gram(test, train, inner)}

        found = self.remember(f"{inner} matrix", compute)
        return found["train"], found["test"]

    def distilled_model(self, kernel: str) -> Arrays:
        """The default nSVM, with its kernel SVM's C and γ: weights, biases and scores."""
        cost, gamma = self.settings(kernel)
        primal = Primal(kernel, gamma)

        def compute() -> Arrays:
            rows, sums = self.rows(kernel)[0], self.matrices(kernel)[0]
            return self._scored(primal, *distil(primal, rows, self.data.train.signs, cost, sums))

        return self.remember(f"{kernel} nSVM", compute, cost, gamma)

    def distilled(self, kernel: str = "rbf-chi2") -> Scores:
        return self._scores(self.distilled_model(kernel))

    def rate(self, kernel: str) -> float:
        """Algorithm 1's best rate on a third of the training images, held out."""
        epochs = self.study.sizes.epochs // _TRIAL_SPEED_UP
        primal = Primal(kernel, regularisation=Primal.regularisation * _TRIAL_SPEED_UP)

        def compute() -> Arrays:
            rows, (kept, held) = self.rows(kernel)[0], next(folds(self.data.train.signs))

            def held_out_ap(rate: float) -> float:
                weights, _ = self._descend(primal, kept, rate, epochs)
                return Scores(held, primal.similarity(rows, weights)).mean_ap

            rates = [factor * default_rate(primal, rows) for factor in RATE_FACTORS]
            return {"rate": np.array(max(rates, key=held_out_ap))}

        return float(self.remember(f"{kernel} rate", compute, epochs)["rate"])

    def descended(self, kernel: str, regularisation: float = Primal.regularisation) -> Scores:
        primal, signs = Primal(kernel, regularisation=regularisation), self.data.train.signs
        rate, epochs = self.rate(kernel), self.study.sizes.epochs
        found = self.remember(
            f"{kernel} Algorithm 1, λ = {regularisation:g}",
            lambda: self._scored(primal, *self._descend(primal, signs, rate, epochs)),
            rate,
            epochs,
        )
        return self._scores(found, f"r = {rate:.1e}")

    def _descend(
        self, primal: Primal, signs: Array, rate: float, epochs: int
    ) -> tuple[Array, Array]:
        rows, random = self.rows(primal.kernel)[0], np.random.RandomState(0)
        return deque(descend(primal, rows, signs, rate, epochs, random), 1)[0]

    def _scored(self, primal: Primal, weights: Array, biases: Array) -> Arrays:
        train, test = (primal.similarity(r, weights) + biases for r in self.rows(primal.kernel))
        return {"weights": weights, "biases": biases, "train": train, "test": test}
