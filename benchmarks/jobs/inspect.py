"""Jobs that find defects."""

from pathlib import Path

import numpy as np

from edge_nsvm.benchmarks.jobs import peers
from edge_nsvm.benchmarks.jobs.user import BASELINE, OURS, Bench, Figures, run
from edge_nsvm.training.tasks.anomaly.findings import auroc

_FALSE_ALARMS, _PEER_SIDE, _CORESET = 0.02, 320, 1000


def inspect(bench: Bench, data: Path, given: int = 0) -> Figures:
    """A set in MVTec's layout. `given` of its bad photos are taught too, and not tested on."""
    taught, good = (sorted(data.glob(f"{part}/good/*")) for part in ("train", "test"))
    bad = [path for path in sorted(data.glob("test/*/*")) if path not in good]
    known = [bad[i] for i in np.random.default_rng(0).permutation(len(bad))[:given]]
    tested = good + [path for path in bad if path not in known]
    if bench.method == OURS:
        folder = bench.folder()
        for name, paths in (("good", taught), ("bad", known)):
            for path in paths:
                (folder / name).mkdir(exist_ok=True)
                (folder / name / f"{path.parent.name}-{path.name}").symlink_to(path.resolve())
        lines = run(bench.train(folder, "--task", "anomaly"), tested)
        scores = [line["anomaly"] or 0 for line in lines]
        labels = [line["label"] for line in lines]
    else:
        features: peers.Features = peers.hog_features
        if bench.method != BASELINE:
            features = peers.patch_features(bench.networks, taught[0], _PEER_SIDE)
        held_out = taught[1::3]
        score = peers.nearest_patch(features, [p for p in taught if p not in held_out], _CORESET)
        limit = np.quantile(list(map(score, held_out)), 1 - _FALSE_ALARMS)
        scores = list(map(score, tested))
        labels = ["anomalous" if each > limit else "good" for each in scores]
    is_bad, answers = np.arange(len(tested)) >= len(good), np.array(labels)
    return {
        "auroc": 100 * (auroc(scores[: len(good)], scores[len(good) :]) or 0),
        "caught": 100 * float((answers[is_bad] == "anomalous").mean()),
        "alarms": 100 * float((answers[~is_bad] != "good").mean()),
    }
