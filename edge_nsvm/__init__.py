"""Classify images and live video with a model taught from a few dozen photos."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge_nsvm.common.errors import EdgeNsvmError
    from edge_nsvm.inference.classifier import Classifier
    from edge_nsvm.models.file import load_model, save_model
    from edge_nsvm.models.result import Result
    from edge_nsvm.pictures.frames import View, YuvPlanes
    from edge_nsvm.pictures.images import read_image

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "EdgeNsvmError",
    "Result",
    "View",
    "YuvPlanes",
    "load_model",
    "read_image",
    "save_model",
]

# Loaded on first use, so that the command can set up BLAS before NumPy starts it.
_MODULES = {
    "Classifier": "inference.classifier",
    "EdgeNsvmError": "common.errors",
    "Result": "models.result",
    "View": "pictures.frames",
    "YuvPlanes": "pictures.frames",
    "load_model": "models.file",
    "read_image": "pictures.images",
    "save_model": "models.file",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'edge_nsvm' has no attribute '{name}'")
    return getattr(import_module(f"edge_nsvm.{_MODULES[name]}"), name)
