from types import SimpleNamespace

import click
import numpy as np

from edge_nsvm import read_image
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.models.model import Model
from edge_nsvm.training.evaluation.findings import Findings, Headline
from edge_nsvm.training.tasks import Trained
from tests.training.toy_task import Gauge

FLAGS = [click.Option(["--margin"], type=float)]
CLASSES = ("smooth", "rough")


def train(training, margin=1.0):
    features, paths = FastSettings(64 * 64, (), (1000,)), sorted(training.data.glob("smooth/*"))
    cells = Extractor(features, {}, start_workers()).cell_maps
    head = Gauge(max(float(cells(read_image(path))[0].mean()) for path in paths) + margin)
    no_prints = np.zeros((0, 64), np.uint8)
    model = Model(CLASSES, "toy", training.view, features, head, (len(paths), 0), no_prints, 1.0)
    return Trained(model, paths, "", (f"The margin is {margin:g}.",))


def evaluate(data, classifier, progress):
    labels = {path: classifier.classify(read_image(path)).label for path in data.glob("*/*")}
    right = sum(label == path.parent.name for path, label in labels.items())
    return Findings(SimpleNamespace(right=right, skipped=[]), [Headline("Right", str(right), "")])
