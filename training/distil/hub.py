"""A Hugging Face vision model as the teacher. Only its safetensors and JSON files are used."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.picture import Shrinker
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.distil.networks import Embed, Embeddings, Teacher

DINOV2_SIDE = 154
"""DINOv2 takes any multiple of 14 pixels. This costs half as much as its usual 224."""
_USUAL_SIDE = 224
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]

_log = logging.getLogger(__name__)


def hub_teacher(name: str) -> Teacher:
    """PyTorch takes seconds to import, so it waits for a picture that the cache lacks."""
    with needs_extra("teacher"):
        for module in ("torch", "transformers"):
            if not find_spec(module):
                raise ModuleNotFoundError(name=module)
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name)
    if fault := _missing_part(folder):
        raise EdgeNsvmError(f"{name}: {fault}")
    digest = hashlib.sha256(str(DINOV2_SIDE).encode())
    for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    lock, load = threading.Lock(), cache(lambda: _load(name, folder))

    def new_embedder() -> Embed:
        with lock:
            return load()()

    return Teacher(name, digest.hexdigest(), new_embedder)


def _missing_part(folder: Path) -> str | None:
    if not (folder / "config.json").is_file():
        return "it has no config.json, so it is not a Hugging Face model"
    if not any(folder.glob("model*.safetensors")):
        return "it has no model.safetensors. Other formats can hold code, so they are not loaded"
    return None


def _download(name: str) -> Path:
    """A model that has been downloaded is used as it is, without the network."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError

    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if not _missing_part(folder):
            return folder
    except HFValidationError:
        raise EdgeNsvmError(
            f"{name}: no such file or folder, and not a Hugging Face model's name"
        ) from None
    except OSError:
        pass
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # The hub's HTTP client, and so its errors, differ by version.
        raise EdgeNsvmError(
            f"{name}: no such folder, and it cannot be downloaded from Hugging Face "
            f"({_first_line(error)}). A .tflite teacher needs no network."
        ) from error


def _load(name: str, folder: Path) -> Callable[[], Embed]:
    """One network, which every thread's embedder shares."""
    _log.info("Loading %s, which takes some seconds", name)
    with needs_extra("teacher"):
        import torch
        import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        kind = json.loads((folder / "config.json").read_bytes())["model_type"]
        dinov2 = kind.startswith("dinov2")
        whole = transformers.AutoModel.from_pretrained(
            folder,
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            # A configuration may otherwise name an attention kernel to fetch from the hub.
            attn_implementation="sdpa" if dinov2 else "eager",
        )
        network = getattr(whole, "vision_model", whole).float().eval()
        if network.main_input_name != "pixel_values":
            raise ValueError(f"a '{kind}' model does not take pictures")
        side = DINOV2_SIDE if dinov2 else getattr(network.config, "image_size", _USUAL_SIDE)
        if dinov2:
            _fix_positions(network.embeddings, side)
            # Faster only with these instructions. Embeddings keep a cosine of about 0.999.
            if torch.cpu.get_capabilities().get("avx512_bf16"):
                network.bfloat16()
        mean, deviation = _normalisation(folder)

        def new_embedder() -> Embed:
            # Pictures already run side by side, one on each core.
            torch.set_num_threads(1)
            shrinker = Shrinker(side, side, View())

            def embed(pixels: Pixels) -> Embeddings:
                values = (shrinker.rgb(pixels, False) - mean) / deviation
                with torch.inference_mode():
                    output = network(pixel_values=torch.from_numpy(values).permute(2, 0, 1)[None])
                return _pooled(output.last_hidden_state[0].float().numpy())

            return embed

        new_embedder()(np.zeros((side, side), np.uint8))
    except Exception as error:  # Transformers raises a dozen kinds, for files that it cannot use.
        raise EdgeNsvmError(f"{name}: it cannot be a teacher: {_first_line(error)}") from error
    return new_embedder


def _fix_positions(embeddings: Any, side: int) -> None:
    """Resize DINOv2's position table once. It would otherwise do so for every picture."""
    import torch

    tokens = 1 + (side // embeddings.config.patch_size) ** 2
    with torch.no_grad():
        table = embeddings.position_embeddings
        table.data = embeddings.interpolate_pos_encoding(table[:, :tokens], side, side)


def _normalisation(folder: Path) -> tuple[NDArray[np.float32], ...]:
    path = folder / "preprocessor_config.json"
    stated = _IMAGENET | (json.loads(path.read_bytes()) if path.exists() else {})
    return tuple(255 * np.array(stated[key], np.float32) for key in _IMAGENET)


def _pooled(state: NDArray[np.float32]) -> Embeddings:
    """The mean of a CNN's last map; or a transformer's first token, then the mean of the rest."""
    parts = [state.mean((1, 2))] if state.ndim == 3 else [state[0], state[1:].mean(0)]
    units = [part / max(float(np.linalg.norm(part)), 1e-12) for part in parts]
    return np.asarray(np.concatenate(units) / len(units) ** 0.5, np.float32)


def _first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
