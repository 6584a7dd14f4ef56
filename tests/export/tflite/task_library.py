"""Run by .ci/steps/tflite-runtime alone, as the Task Library needs NumPy 1."""

import numpy as np
from tflite_support.task import vision

from edge_nsvm.export.tflite.convert import tflite_bytes
from edge_nsvm.models.file import load_model


def test_the_task_library_lists_classes_with_negative_scores(model_path, tmp_path):
    model, path = load_model(model_path), tmp_path / "model.tflite"
    path.write_bytes(tflite_bytes(model, (160, 120)))
    grey = vision.TensorImage.create_from_array(np.full((120, 160, 3), 128, np.uint8))
    scores, _ = vision.ImageClassifier.create_from_file(str(path)).classify(grey).classifications
    assert sorted(each.category_name for each in scores.categories) == sorted(model.classes)
    assert scores.categories[-1].score < 0
