"""The timed tables: scoring against explicit maps, fast evaluation, and training time."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from edge_nsvm.benchmarks.reproduce import plots, published
from edge_nsvm.benchmarks.reproduce.channel import Words
from edge_nsvm.benchmarks.reproduce.scores import LEGEND, Scores
from edge_nsvm.benchmarks.reproduce.study import Arrays, Study
from edge_nsvm.benchmarks.result_page import least_cpu_s, table, timing_note
from edge_nsvm.training.estimators import (
    NSVM,
    ExplicitMapSVM,
    KernelSVM,
    LinearSVM,
    SplineSVM,
    lanes,
)
from edge_nsvm.training.estimators.additive import Search, Tables
from edge_nsvm.training.estimators.base import OneAgainstRest
from edge_nsvm.training.estimators.kernels import as_rows, gram
from edge_nsvm.training.estimators.lanes import Array
from edge_nsvm.training.estimators.primal import Primal

_TIMED_IMAGES = 500
_DIMENSIONS = 1360
_TABLE_BINS = 32
_SPLINE_BINS = 4


def scoring(study: Study) -> Iterator[str]:
    data = study.chosen("fmd")
    words = Words(study, data, "grey", study.sizes.scoring_words)
    baseline = ExplicitMapSVM(C=words.settings("chi2")[0])

    def fit_baseline() -> Arrays:
        scores = _fit(baseline, words).decision_function(words.test)
        return {"weights": baseline.coef_, "test": scores}

    explicit = words.remember("explicit map SVM", fit_baseline, baseline.C)
    model, primal = (
        words.distilled_model("rbf-chi2"),
        Primal("rbf-chi2", words.settings("rbf-chi2")[1]),
    )
    scales = np.abs(model["weights"]).max(axis=0)
    halves = (model["weights"] / scales).astype(np.float16)
    test = words.rows("chi2")[1]
    ours = Scores(data.test.signs, primal.similarity(test, halves * scales) + model["biases"])
    theirs = Scores(data.test.signs, explicit["test"])

    rows, packed = test[:_TIMED_IMAGES], lanes.pack(halves * scales)
    sampler, dense, weights = baseline.sampler(), rows.toarray(), explicit["weights"].T
    mapped = sampler.fit_transform(dense).astype(np.float32)
    methods: dict[str, tuple[Callable[[Array], object], Array]] = {
        "Explicit map, then BLAS": (lambda x: sampler.transform(x) @ weights, dense),
        "BLAS alone, on mapped vectors": (lambda x: x @ weights, mapped),
        "RBF-χ² nSVM": (lambda x: primal.outer(lanes.sums(primal.spec.term, x, packed)), rows),
    }
    single, batch = zip(*(_per_image_us(*method) for method in methods.values()), strict=True)
    sizes = [weights.nbytes] * 2 + [halves.nbytes + scales.nbytes]
    yield (
        f"{data.title}, {study.sizes.scoring_words:,} grey words, {rows.shape[1]:,} dimensions, "
        f"all {len(scales)} classes, from a normalised histogram to scores. The baseline is "
        "scikit-learn's χ² map with 7 values a dimension, in float32. The nSVM's weights are "
        f"rounded to float16, as a model file stores them. {timing_note()}"
    )
    yield table(
        ("", "mAP / accuracy", "Weights, kB", "µs, one image a call", "µs an image, in a batch"),
        [
            (name, found, f"{size / 1e3:,.0f}", f"{one:,.1f}", f"{many:,.1f}")
            for name, found, size, one, many in zip(
                methods, (theirs, theirs, ours), sizes, single, batch, strict=True
            )
        ],
    )
    faster, smaller = min(single[0] / single[2], batch[0] / batch[2]), sizes[0] / sizes[2]
    gap = ours.mean_ap - theirs.mean_ap
    yield (
        f"The nSVM is at least {faster:.0f}× faster and {smaller:.0f}× smaller, at {gap:+.1f} mAP "
        f"(published: {published.SCORING_TIMES_FASTER}× and {published.SCORING_TIMES_SMALLER}×). "
        f"If the map cost nothing, the ratio would be {single[1] / single[2]:.1f}× for one image "
        f"and {batch[1] / batch[2]:.1f}× in a batch."
    )


def _per_image_us(score: Callable[[Array], object], rows: Array) -> tuple[float, float]:
    singles = [rows[index : index + 1] for index in range(rows.shape[0])]
    one = least_cpu_s(lambda: [score(row) for row in singles], 5)
    return one * 1e6 / len(singles), least_cpu_s(lambda: score(rows), 5) * 1e6 / len(singles)


def evaluation(study: Study) -> Iterator[str]:
    random, known = np.random.default_rng(0), study.sizes.timed_training_vectors
    labels = np.arange(known + study.sizes.timed_vectors) % 2
    # Two classes that overlap so far that most training vectors become support vectors.
    means = random.gamma(2, size=_DIMENSIONS) * random.gamma(400, size=(2, _DIMENSIONS))
    rows = as_rows(random.gamma(1, means[labels]), "intersection")
    machine = KernelSVM("intersection", C=1).fit(rows[:known], labels[:known])
    support, coefficients = machine.support_vectors_, machine.dual_coef_.T
    test, plain = rows[known:], []
    times = {
        "Plain kernel": least_cpu_s(
            lambda: plain.append(
                gram(test, support, "intersection") @ coefficients[:, 0].astype("f4")
            )
        )
    }
    dense, direction = test.toarray(), (support.T @ coefficients[:, 0]).astype(np.float32)
    times["Linear SVM"] = least_cpu_s(lambda: dense @ direction, 20)
    errors = {"Linear SVM": "", "Plain kernel": ""}
    tables = partial(Tables.of, support, coefficients, "intersection", _TABLE_BINS)
    for name, functions, repeats in (
        ("Binary search", Search.of(support, coefficients), 3),
        ("Constant table", tables(linear=False), 20),
        ("Linear table", tables(linear=True), 20),
    ):
        times[name] = least_cpu_s(partial(functions, dense), repeats)
        errors[name] = f"{np.abs(functions(dense)[:, 0] - plain[0]).max():.1e}"
    yield (
        f"An intersection SVM with {support.shape[0]:,} support vectors scores {len(dense):,} "
        f"synthetic dense histograms of {_DIMENSIONS:,} dimensions. The linear SVM is one float32 "
        f"BLAS product, and a table has {_TABLE_BINS} pieces. No row includes checking its input. "
        f"Errors are against the plain kernel, where the margin is 1. {timing_note()}"
    )
    theirs = published.EVALUATION_S
    ratios = {name: times[name] / times["Linear SVM"] for name in theirs}
    yield table(
        ("", "ms", "× linear", "Largest error", "Published, s", "Published, × linear"),
        [
            (
                name,
                f"{times[name] * 1e3:,.1f}",
                f"{ratios[name]:,.1f}",
                errors[name],
                seconds,
                f"{seconds / theirs['Linear SVM']:,.1f}",
            )
            for name, seconds in theirs.items()
        ],
    )


def training(study: Study) -> Iterator[str]:
    data = study.chosen("scene15")
    words = Words(study, data, "grey")
    cost, (rbf_cost, gamma) = words.settings("intersection")[0], words.settings("rbf-chi2")
    models = {
        "Linear SVM": LinearSVM(C=words.settings("linear")[0]),
        "Piecewise-linear": SplineSVM(bins=_SPLINE_BINS, C=cost),
        "Intersection SVM": KernelSVM("intersection", C=cost),
        "RBF-χ² nSVM": NSVM(C=rbf_cost, gamma=gamma),
    }
    rows, points = [], {}
    for done, (name, model) in enumerate(models.items()):
        study.progress("timing training", done, len(models))
        training_s = least_cpu_s(partial(_fit, model, words))
        point = points[name] = _tested(model, words)
        theirs = (
            "{}% in {:,} s".format(*published.CALTECH[name]) if name in published.CALTECH else ""
        )
        costs = f"{training_s:.1f}", f"{point.time_ms:.2f}", f"{point.size_bytes / 1e6:.1f}"
        rows.append((name, point.scores, *costs, theirs))
    study.progress("timing training", len(models), len(models))
    yield (
        f"{data.title}, the `paper` profile's grey words, {len(data.train.paths):,} training "
        f"images. The piecewise-linear functions have {_SPLINE_BINS} pieces. Scoring includes "
        f"checking and normalising the histograms, and sizes are in float32. {LEGEND} "
        f"{timing_note()}"
    )
    header = "", "mAP / accuracy", "Training, s", "Scoring, ms an image", "Model, MB"
    yield table((*header, "Published, on Caltech-101"), rows)
    yield plots.accuracy_against_time(study, points)


def _fit(model: OneAgainstRest, words: Words) -> OneAgainstRest:
    signs = words.data.train.signs
    return model.fit(words.train, signs > 0, ignore=signs == 0)


def _tested(model: OneAgainstRest, words: Words) -> plots.Point:
    found = []
    time_s = least_cpu_s(lambda: found.append(model.decision_function(words.test)))
    scores = Scores(words.data.test.signs, found[0])
    return plots.Point(scores, time_s * 1e3 / len(found[0]), len(pickle.dumps(model)))
