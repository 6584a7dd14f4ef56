"""These need the `teacher` extra, which `.ci/steps/teacher` installs."""

import json
from importlib.util import find_spec

import numpy as np
import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.distil import hub
from edge_nsvm.training.distil.labelling import Labeller
from edge_nsvm.training.distil.networks import DEFAULT_TEACHER, open_teacher
from tests.support import photo, real_data

needs_torch = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="needs the 'teacher' extra"
)


def test_a_missing_extra_gives_its_command(monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda _: None)
    with pytest.raises(EdgeNsvmError, match=r'pip install "\.\[teacher\]"'):
        open_teacher()


@needs_torch
def test_the_default_teacher_sorts_waste_from_three_labels_a_class():
    dataset, embed = read_classes(real_data("trashnet"), "train"), open_teacher().new_embedder()
    rows = [dataset.labels.index(label) + 20 * n for label in (0, 1, 3) for n in range(8)]
    embeddings = np.array([embed(read_image(dataset.paths[row])) for row in rows])
    labels, given = np.arange(3).repeat(8), np.arange(24) % 8 < 3
    scores = Labeller(embeddings[given], embeddings[~given]).scores(np.arange(9), labels[given])[1]
    assert np.mean(scores.argmax(1) == labels[~given]) >= 0.8


@needs_torch
def test_the_embedding_is_the_unchanged_network_s_and_needs_no_network_again(monkeypatch):
    import huggingface_hub
    import torch
    import transformers

    open_teacher()
    download = huggingface_hub.snapshot_download

    def offline(name, **options):
        assert options["local_files_only"]
        return download(name, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    pixels = photo("dots", 0, hub.DINOV2_SIDE, hub.DINOV2_SIDE)
    ours = open_teacher().new_embedder()(pixels)
    values = (pixels[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    network = transformers.AutoModel.from_pretrained(hub._download(DEFAULT_TEACHER))
    with torch.no_grad():
        token = network(torch.tensor(values).float().permute(2, 0, 1)[None]).pooler_output[0]
    assert ours[:384] @ (token / token.norm()).numpy() * 2**0.5 == pytest.approx(1, abs=2e-3)


@needs_torch
def test_a_folder_may_hold_a_cnn(tmp_path):
    import transformers

    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[12], depths=[1])
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path)
    assert open_teacher(tmp_path).new_embedder()(photo("dots", 0)).shape == (12,)


@needs_torch
def test_neither_pickles_nor_a_model_s_own_code_are_loaded(tmp_path):
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": own}))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(EdgeNsvmError, match=r"no model\.safetensors"):
        open_teacher(tmp_path)
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(EdgeNsvmError, match="cannot be a teacher"):
        open_teacher(tmp_path).new_embedder()
    assert not (tmp_path / "ran").exists()


@needs_torch
def test_a_mistyped_path_is_named(tmp_path):
    with pytest.raises(EdgeNsvmError, match="gone: no such file or folder"):
        open_teacher(tmp_path / "gone")
