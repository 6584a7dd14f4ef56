import numpy as np
import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training import train
from edge_nsvm.training.tasks.classify.budget import LADDER
from tests.backbone.networks import network


def test_a_model_like_another_has_its_size_kernel_and_backbone(photos, tmp_path):
    backbone, path = tmp_path / "net.tflite", tmp_path / "model.nsvm"
    backbone.write_bytes(network(dtype="uint8"))
    options = {"profile": LADDER[1], "kernel": "chi2", "backbone": backbone, "cascade": True}
    first = train(photos, output=path, **options).model
    backbone.unlink()
    second = train(photos, like=path).model
    assert (second.profile, second.head.machine.kernel) == ("96 px", "chi2")
    assert second.head.backbone.cascade
    assert np.array_equal(second.head.backbone.weights, first.head.backbone.weights)
    with pytest.raises(EdgeNsvmError, match="for --task classify"):
        train(photos, task="anomaly", like=path)
