"""The untimed tables: kernels and solvers, feature channels, and what the fast features cost."""

from collections.abc import Iterator

import numpy as np

from edge_nsvm.benchmarks.reproduce import plots, published
from edge_nsvm.benchmarks.reproduce.channel import Fisher, Words
from edge_nsvm.benchmarks.reproduce.scores import LEGEND, Scores
from edge_nsvm.benchmarks.reproduce.study import Study
from edge_nsvm.benchmarks.result_page import table
from edge_nsvm.training.estimators.fusion import fuse
from edge_nsvm.training.estimators.kernels import NSVM_KERNELS

_KERNEL_HEADER = ("", "Intersection", "χ²", "RBF-χ²", "RBF-Euclidean", "Linear")


def kernels(study: Study) -> Iterator[str]:
    yield f"The `paper` profile's grey words. {LEGEND}"
    for data in study.sets.values():
        words = Words(study, data, "grey")
        exact = [words.svm(kernel) for kernel in (*NSVM_KERNELS, "linear")]
        descended = [words.descended(kernel) for kernel in NSVM_KERNELS]
        rows = [
            ("Kernel SVM", *exact),
            ("nSVM, distilled (default)", *map(words.distilled, NSVM_KERNELS), ""),
            ("nSVM, Algorithm 1", *descended, ""),
            (
                "nSVM, Algorithm 1, no regulariser",
                *(words.descended(k, 0) for k in NSVM_KERNELS),
                "",
            ),
            ("Chosen for the SVM", *(each.settings for each in exact)),
            ("Chosen for Algorithm 1", *(each.settings for each in descended), ""),
        ]
        yield f"## {data.title}"
        yield table(_KERNEL_HEADER, rows)
        gap = _gap(study, words.distilled(), words.svm("rbf-chi2"))
        yield f"The distilled RBF-χ² nSVM against its kernel SVM: {gap}."
    yield "## Published, on PASCAL VOC 2007 (mAP)"
    yield table(_KERNEL_HEADER, [(name, *row) for name, row in published.VOC_KERNELS.items()])


def channels(study: Study) -> Iterator[str]:
    yield (
        "Grey and colour are the `paper` profile's words under an RBF-χ² classifier. FV is the "
        f"Fisher vector under a linear SVM. The other columns are late fusion. {LEGEND}"
    )
    for data in study.sets.values():
        if data.name == "scene15":  # Its photos are grey.
            continue
        words = [Words(study, data, name) for name in ("grey", "colour")]
        fisher = Fisher(study, data).svm("linear")
        ours = _combinations(words[0].distilled(), words[1].distilled(), fisher)
        exact = _combinations(words[0].svm("rbf-chi2"), words[1].svm("rbf-chi2"), fisher)
        rows: list[tuple[object, ...]] = [("nSVM", *ours.values()), ("Kernel SVM", *exact.values())]
        yield f"## {data.title}"
        if data.name == "fmd":
            gaps = [ours[name].mean_ap - ap for name, ap in published.FMD_CHANNELS.items()]
            rows.append(("Published mAP", *published.FMD_CHANNELS.values()))
            rows.append(("nSVM − published", *(f"{gap:+.1f}" for gap in gaps)))
            rows.append(
                ("Standard error of mAP", *(f"{_error(study, s):.1f}" for s in ours.values()))
            )
        yield table(("", *ours), rows)
        yield plots.ap_per_class(study, data, ours)


def feature_cost(study: Study) -> Iterator[str]:
    yield f"One classifier, the RBF-χ² nSVM, on two kinds of grey words. {LEGEND}"
    rows = []
    for data in study.sets.values():
        paper, fast = (Words(study, data, name).distilled() for name in ("grey", "fast"))
        rows.append((data.title, paper, fast, _gap(study, fast, paper)))
    yield table(("", "`paper` words", "Fast words", "Fast − paper"), rows)


def _combinations(grey: Scores, colour: Scores, fisher: Scores) -> dict[str, Scores]:
    groups = [[grey], [colour], [grey, colour], [fisher], [fisher, grey], [fisher, grey, colour]]
    return {
        name: Scores(grey.signs, fuse([s.values for s in group], [s.spread for s in group]))
        for name, group in zip(published.FMD_CHANNELS, groups, strict=True)
    }


def _gap(study: Study, ours: Scores, theirs: Scores) -> str:
    text = f"{ours.mean_ap - theirs.mean_ap:+.2f} ± {_error(study, ours, theirs):.2f} mAP"
    if ours.accuracy is None or theirs.accuracy is None:
        return text
    return f"{text}, {ours.accuracy - theirs.accuracy:+.2f} accuracy"


def _error(study: Study, ours: Scores, theirs: Scores | None = None) -> float:
    """The standard error of an mAP, or of a difference of two, by resampling the test images."""
    random, count = np.random.default_rng(0), len(ours.signs)
    values = []
    for _ in range(study.sizes.resamples):
        drawn = random.integers(count, size=count)
        present = (ours.signs[drawn] > 0).any(axis=0)
        signs = ours.signs[drawn][:, present]
        aps = [Scores(signs, s.values[drawn][:, present]).mean_ap for s in (ours, theirs) if s]
        values.append(aps[0] - sum(aps[1:]))
    return float(np.std(values))
