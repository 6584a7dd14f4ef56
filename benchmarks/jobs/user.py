"""edge-nsvm as a user meets it: the commands, with their defaults."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError

COMMAND = [sys.executable, "-m", "edge_nsvm"]
OURS, BASELINE, MOBILENET = METHODS = ("edge-nsvm", "Baseline", "MobileNet")

Figures: TypeAlias = dict[str, float]


@dataclass(frozen=True)
class Bench:
    method: str
    networks: Path
    scratch: Path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def train(self, data: Path, *options: object) -> Path:
        command("train", data, "-o", model := self.folder() / "model.nsvm", *options)
        return model


def command(*arguments: object) -> str:
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise EdgeNsvmError(done.stderr.strip())
    return done.stdout


def run(model: Path, photos: Sequence[Path]) -> list[Any]:
    return list(map(json.loads, command("run", *photos, "-m", model, "--json").splitlines()))
