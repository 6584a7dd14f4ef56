import numpy as np

from edge_nsvm.training.distil.labelling import Labeller, unit

CENTRES = np.eye(64, dtype=np.float32)


def around(labels, spread, seed):
    noise = np.random.default_rng(seed).normal(0, spread / 8, (len(labels), 64))
    return unit((CENTRES[labels] + noise).astype(np.float32))


def test_the_pool_s_own_clusters_correct_a_few_noisy_labels():
    labels, truth = np.arange(4).repeat(2), np.arange(4).repeat(100)
    own, pool = around(labels, 2, 0), around(truth, 2, 1)
    nearest_mean = (pool @ own.reshape(4, 2, 64).mean(1).T).argmax(1)
    scores = Labeller(own, pool).scores(np.arange(8), labels)[1]
    assert np.mean(scores.argmax(1) == truth) > np.mean(nearest_mean == truth) + 0.1


def test_a_class_with_nine_tenths_of_the_pool_neither_swallows_the_others_nor_is_shared_out():
    labels, truth = np.arange(3).repeat(5), np.repeat([0, 1, 2], [360, 20, 20])
    scores = Labeller(around(labels, 1, 0), around(truth, 1, 1)).scores(np.arange(15), labels)[1]
    assert min(np.mean(scores.argmax(1)[truth == c] == c) for c in range(3)) >= 0.95


def test_foreign_pictures_are_not_familiar_but_changed_ones_are():
    labels = np.arange(3).repeat(5)
    # The labelled photos are nearly the same, as the frames of one sitting are.
    own, changed, foreign = (
        around(labels, 0.05, 0),
        around(labels, 0.6, 1),
        around(labels + 9, 1, 2),
    )
    familiar = Labeller(own, np.vstack([changed, foreign])).familiar(np.arange(15))
    assert familiar.tolist() == [True] * 15 + [False] * 15
