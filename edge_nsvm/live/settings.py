"""Everything that `run` can be told."""

from dataclasses import dataclass, field
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.debounce import DEFAULT_HOLD_S
from edge_nsvm.live.gate import DEFAULT_THRESHOLD
from edge_nsvm.outputs.addresses import mqtt_broker, pin_assignments, webhook_target


@dataclass(frozen=True)
class Settings:
    """One field per option of `edge-nsvm run`; `--help` describes them. Checked, but not opened."""

    model_path: Path
    inputs: tuple[Path, ...] = ()
    # Addresses may hold passwords, so they are kept out of the repr.
    camera: str | None = field(default=None, repr=False)
    fps: float | None = None
    frames: int | None = None
    threads: int = 1
    kernels: str | None = None
    memory_budget_bytes: int | None = None
    unknown: float | None = None
    cascade: bool | None = None
    gate: bool | None = None
    gate_threshold: float = DEFAULT_THRESHOLD
    debounce_s: float = DEFAULT_HOLD_S
    as_json: bool = False
    changes_only: bool = False
    csv: Path | None = None
    mqtt: str | None = field(default=None, repr=False)
    mqtt_ca: Path | None = None
    name: str | None = None
    webhook: str | None = field(default=None, repr=False)
    on_change: str | None = None
    gpio: tuple[str, ...] = ()
    explain: Path | None = None
    save_doubtful: Path | None = None
    doubtful_below: float = 0.7
    disk_cap_bytes: int = 100 << 20
    web: str | None = None

    def __post_init__(self) -> None:
        if self.inputs and self.camera is not None:
            raise EdgeNsvmError("give either files or --camera, not both")
        secure = self.mqtt is not None and mqtt_broker(self.mqtt).secure
        if self.mqtt_ca and not secure:
            raise EdgeNsvmError("--mqtt-ca needs --mqtt with an address that starts with mqtts://")
        if self.webhook is not None:
            webhook_target(self.webhook)
        pin_assignments(self.gpio)
