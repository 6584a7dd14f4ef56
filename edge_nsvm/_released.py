"""Modules that have moved since a release stay importable by their old names."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

MOVED = {
    "edge_nsvm.benchmarks.reproduce.pages": "edge_nsvm.benchmarks.result_page",
    "edge_nsvm.checks": "edge_nsvm.common.checks",
    "edge_nsvm.classifier": "edge_nsvm.inference.classifier",
    "edge_nsvm.devices.boards": "edge_nsvm.common.boards",
    "edge_nsvm.doctor": "edge_nsvm.cli.diagnosis",
    "edge_nsvm.errors": "edge_nsvm.common.errors",
    "edge_nsvm.export.tflite.schema": "edge_nsvm.backbone.schema",
    "edge_nsvm.extras": "edge_nsvm.common.extras",
    "edge_nsvm.features.kernels": "edge_nsvm.engine.kernels",
    "edge_nsvm.files": "edge_nsvm.common.files",
    "edge_nsvm.folders": "edge_nsvm.pictures.folders",
    "edge_nsvm.frames": "edge_nsvm.pictures.frames",
    "edge_nsvm.heatmap": "edge_nsvm.pictures.heatmap",
    "edge_nsvm.images": "edge_nsvm.pictures.images",
    "edge_nsvm.live.record": "edge_nsvm.outputs.record",
    "edge_nsvm.live.gate": "edge_nsvm.inference.gate",
    "edge_nsvm.memory": "edge_nsvm.common.memory",
    "edge_nsvm.model": "edge_nsvm.models.model",
    "edge_nsvm.model_file": "edge_nsvm.models.file",
    "edge_nsvm.novelty": "edge_nsvm.models.novelty",
    "edge_nsvm.progress": "edge_nsvm.common.progress",
    "edge_nsvm.result": "edge_nsvm.inference.result",
    "edge_nsvm.score": "edge_nsvm.models.machine",
    "edge_nsvm.training.estimators.problem": "edge_nsvm.training.estimators.primal",
} | {
    f"edge_nsvm.devices.checks{name}": f"edge_nsvm.benchmarks.checks{name}"
    for name in (
        "",
        ".agreement",
        ".arm64",
        ".armhf",
        ".boot",
        ".disk",
        ".guest",
        ".patterns",
        ".stand_in",
    )
}


class _Aliases:
    """An import hook that answers an old name with the very module of the new one."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])

    def get_code(self, name: str) -> CodeType:
        """What `python -m` runs."""
        source = f"import runpy; runpy.run_module({MOVED[name]!r}, None, '__main__', True)"
        return compile(source, name, "exec")


def keep_importable() -> None:
    # First, or a moved package's modules would be found by path and loaded a second time.
    sys.meta_path.insert(0, _Aliases())
