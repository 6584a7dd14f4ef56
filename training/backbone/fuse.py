"""Adding a network's channel to a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.embedder import Embedder
from edge_nsvm.backbone.settings import Backbone, Network
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.training.backbone.cascade import choose_threshold
from edge_nsvm.training.backbone.head import Rows, fit_heads, validate_head
from edge_nsvm.training.backbone.networks import read_networks
from edge_nsvm.training.calibration import calibrated_loss, fit_temperature, log_probabilities
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy
from edge_nsvm.training.examples import Example
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.trainer import Trained

WORD_SHARES = np.linspace(0.1, 0.9, 9)
"""Neither channel is ever dropped: a few held-out photos cannot show that one is useless."""
PHOTOS_TO_CHOOSE_RANGE_BY = 160


def check_backbone(path: Path) -> None:
    """Raise EdgeNsvmError, with the cause, unless `add_backbone` can use this file."""
    read_networks(path)


def add_backbone(
    trained: Trained, backbone: Path, *, cascade: bool = False, progress: Progress = silent
) -> Trained:
    """The model's accuracy and held-out scores become those of the cascade, or of the fusion."""
    model, examples = trained.model, trained.examples
    network = _choose_network(read_networks(backbone), trained, progress)
    embeddings = _embed(network, trained, examples, "Running the backbone", progress)
    if not np.ptp(embeddings, axis=0).any():
        raise EdgeNsvmError(f"{backbone}: it gives the same features for every photo")

    progress("Fusing", 0, 1)
    labels, rows = _labels(examples), {e.index: row for row, e in enumerate(examples)}
    folds = [
        Rows(*(np.array([rows[e.index] for e in side]) for side in (fold.taught, fold.held_out)))
        for fold in trained.folds
    ]
    truth = _labels([example for fold in trained.folds for example in fold.held_out])
    validated, words = validate_head(embeddings, labels, folds), trained.held_out_scores
    (head,) = fit_heads(embeddings, labels, [validated.penalty])

    # On the words' scale, so that a cascade's scores compare from frame to frame.
    scale = float(words.std(1).mean() / max(validated.scores.std(1).mean(), 1e-9))
    offset = float(words.mean())

    def mixed(share: float) -> NDArray[np.float64]:
        return share * words + (1 - share) * (scale * validated.scores + offset)

    share = float(min(WORD_SHARES, key=lambda each: calibrated_loss(mixed(each), truth)))
    fused = mixed(share)
    temperature = fit_temperature(fused, truth)
    word_probabilities = np.exp(log_probabilities(words, 1 / model.sharpness))
    threshold = choose_threshold(
        word_probabilities,
        np.exp(log_probabilities(fused, temperature)),
        validated.scores.argmax(1),
        truth,
    )
    unsure = word_probabilities.max(1) < threshold
    scores = np.where(unsure[:, None], fused, words) if cascade else fused
    added = Backbone(
        name=as_text(backbone.name),
        network=network,
        weights=((1 - share) * scale * head.weights).astype(np.float32),
        biases=((1 - share) * (scale * head.biases + offset)).astype(np.float32),
        word_share=share,
        sharpness=1 / temperature,
        cascade=cascade,
        threshold=threshold,
        unsure_share=float(unsure.mean()),
    )
    progress("Fusing", 1, 1)
    accuracy = mean_class_accuracy(truth, scores.argmax(1))
    model = replace(model, backbone=added, validation_accuracy=accuracy)
    return replace(trained, model=model, held_out_scores=scores)


def _choose_network(networks: list[Network], trained: Trained, progress: Progress) -> Network:
    """The input range under which a sample of the photos is told apart best."""
    if len(networks) == 1:
        return networks[0]
    labels, random = _labels(trained.examples), np.random.default_rng(0)
    each = max(2, PHOTOS_TO_CHOOSE_RANGE_BY // len(trained.model.classes))
    chosen = [random.permutation(np.flatnonzero(labels == c))[:each] for c in np.unique(labels)]
    sample = [trained.examples[row] for row in np.concatenate(chosen)]
    places = np.concatenate([np.arange(len(rows)) % 4 for rows in chosen])
    folds = [Rows(np.flatnonzero(places != p), np.flatnonzero(places == p)) for p in set(places)]

    def loss(network: Network) -> float:
        embeddings = _embed(network, trained, sample, "Trying an input range", progress)
        return validate_head(embeddings, _labels(sample), folds).loss

    return min(networks, key=loss)


def _embed(
    network: Network, trained: Trained, examples: Sequence[Example], step: str, progress: Progress
) -> NDArray[np.float32]:
    # The photos come whole, since the embedder applies the view, as it does on the device.
    photos = Photos(trained.dataset.paths, progress=progress)
    found = photos.map(
        step,
        lambda: Embedder(network, trained.model.view),
        lambda embedder, _, pixels: embedder.embed(pixels).copy(),
        [example.index for example in examples],
    )
    if photos.unreadable:
        raise EdgeNsvmError(f"{photos.paths[min(photos.unreadable)]}: it changed during training")
    return np.array(list(found.values()))


def _labels(examples: Sequence[Example]) -> NDArray[np.intp]:
    return np.array([example.label for example in examples])
