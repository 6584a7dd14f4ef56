"""The table of everything that `run` can be told, and of the outputs that it can open.

The command line, the file of options and the memory plan are all made from it. A new output is its
module in `outputs/`, and one field here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from edge_nsvm.cameras.find import AUTO
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.memory import MIB
from edge_nsvm.inference.gate import DEFAULT_THRESHOLD
from edge_nsvm.inference.thresholds import parse_thresholds
from edge_nsvm.live.debounce import DEFAULT_HOLD_S, DEFAULT_UNKNOWN_S
from edge_nsvm.live.options import PATH, Needs, Number, Option, Size, option
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN, SHARES
from edge_nsvm.models.tasks import TASKS
from edge_nsvm.outputs.addresses import mqtt_broker, pin_assignments, webhook_target

_KIB = 1 << 10
LOOPBACK = "127.0.0.1:8080"


def _load(module: str) -> Any:
    """An output's module, and the libraries behind it, take memory only when it is asked for."""
    return import_module(f"edge_nsvm.outputs.{module}")


def _feed(*_: object) -> Any:
    with needs_extra("web"):
        import_module("aiohttp")
    return import_module("edge_nsvm.web.feed").Feed()


def _csv(settings: "Settings", job: Any) -> Any:
    file, changes_only = _load("csv_file").CsvFile, settings.changes_only
    return job.shared.output(settings.csv, lambda: file(settings.csv, changes_only=changes_only))


def _mqtt(s: "Settings", job: Any) -> Any:
    link = None
    if s.key:
        run = " ".join(each.job for each in job.shared.settings.cameras)
        link = job.shared.part(
            (s.mqtt, s.mqtt_ca), lambda: _load("mqtt").shared_link(s.mqtt, s.mqtt_ca, run)
        )
    return _load("mqtt").Mqtt(s.mqtt, s.name, s.mqtt_ca, s.send_snapshots, s.job, link)


def _gpio(settings: "Settings", job: Any) -> Any:
    # A class that has yet to be taught leaves its pin low.
    models = job.models
    classes = models.classes if models.is_checked else {}
    return _load("gpio").Gpio(settings.gpio, classes, models.choices)


# ruff: noqa: RUF009 (`option` makes a dataclass field)
@dataclass(frozen=True)
class Settings:
    """One field per option of `edge-nsvm run`. They are checked, but nothing is opened."""

    model_path: Path
    inputs: tuple[Path, ...] = ()
    camera: str | None = option(
        "--camera",
        "Watch a camera: the first found, or an index, a device, picamera2, rpicam, a URL, or a "
        "video file played at its own rate.",
        bare_value=AUTO,
        metavar="[SOURCE]",
        secret=True,
    )
    zones: Path | None = option(
        "--zones",
        "A TOML file of zones to classify instead of the whole frame, and of lines, numbers and "
        "alerts.",
        type=PATH,
        needs=Needs("zones", 0, 16 * _KIB),
        kw_only=True,
    )
    keep: Path | None = option(
        "--keep",
        "Keep totals, numbers and alerts in this file between runs.  "
        "[default: for a camera, beside the zones file]",
        type=PATH,
        kw_only=True,
    )
    view: str = option(
        "--view",
        "Follow a camera that moves, take what it shows now as the new view, or do neither.",
        "follow",
        type=click.Choice(["follow", "new", "ignore"]),
        kw_only=True,
    )
    fps: float | None = option(
        "--fps", "Take at most this many frames a second.", type=Number(0, min_open=True)
    )
    frames: int | None = option("--frames", "Stop after this many frames.", type=click.IntRange(1))
    threads: int = option("--threads", "Threads for one frame.", 1, type=click.IntRange(1))
    kernels: str | None = option(
        "--kernels", "Force these kernels; `doctor` lists this machine's.", metavar="NAME"
    )
    memory_budget_bytes: int | None = option(
        "--memory-budget",
        "Refuse to start unless the whole process fits, such as 96M.",
        type=Size(),
    )
    unknown: float | None = option(
        "--unknown",
        "The share of taught scenes that may be called unknown. More catches more strange ones.  "
        f"[default: {DEFAULT_UNKNOWN}]",
        type=Number(0, SHARES[-1]),
        metavar="SHARE",
    )
    thresholds: tuple[str, ...] = option(
        "--threshold",
        "Report this class as unknown under this confidence, such as open=0.9. Repeatable.",
        (),
        multiple=True,
        metavar="CLASS=CONFIDENCE",
        kw_only=True,
    )
    cascade: bool | None = option(
        "--cascade/--no-cascade",
        "Run the model's backbone only on unsure frames, or on all.  [default: as trained]",
    )
    gate: bool | None = option(
        "--gate/--no-gate", "Repeat the last result while nothing moves.  [default: for cameras]"
    )
    gate_threshold: float = option(
        "--gate-threshold",
        "The change that counts as movement, in levels of 255.",
        DEFAULT_THRESHOLD,
        type=Number(0, 255),
        metavar="LEVELS",
    )
    debounce_s: float = option(
        "--debounce",
        "How long a new label must hold to become the state.",
        DEFAULT_HOLD_S,
        type=Number(0),
        metavar="SECONDS",
    )
    debounce_unknown_s: float | None = option(
        "--debounce-unknown",
        "How long unknown must hold to end a state, if longer than --debounce.  "
        f"[default: {DEFAULT_UNKNOWN_S:g}, or 0 with --debounce 0]",
        type=Number(0),
        metavar="SECONDS",
        kw_only=True,
    )
    as_json: bool = option("--json", "Print JSON.", False, is_flag=True)
    changes_only: bool = option(
        "--changes-only",
        "Print and log only the frames that change the state.",
        False,
        is_flag=True,
    )
    csv: Path | None = option(
        "--csv",
        "Append a row per frame to this file.",
        type=PATH,
        output=_csv,
    )
    mqtt: str | None = option(
        "--mqtt",
        "Publish the state to mqtt[s]://[USER:PASSWORD@]HOST[:PORT].",
        metavar="URL",
        secret=True,
        output=_mqtt,
        needs=Needs("MQTT", 0, 12 * _KIB),
    )
    mqtt_ca: Path | None = option(
        "--mqtt-ca", "The certificate of the authority that signed the broker's.", type=PATH
    )
    name: str | None = option(
        "--name", "The name in Home Assistant and in topics.  [default: the host's]"
    )
    webhook: str | None = option(
        "--webhook",
        "POST each change of state here, as JSON.",
        metavar="URL",
        secret=True,
        output=lambda s, _: _load("webhook").Webhook(s.webhook, s.send_snapshots),
    )
    on_change: str | None = option(
        "--on-change",
        "Run this on each change of state, with the label in $EDGE_NSVM_LABEL.",
        metavar="COMMAND",
        output=lambda s, _: _load("command").Command(s.on_change),
    )
    gpio: tuple[str, ...] = option(
        "--gpio",
        "Hold a pin high in this state. Repeatable.",
        (),
        multiple=True,
        metavar="[ZONE:]CLASS=PIN",
        output=_gpio,
    )
    explain: Path | None = option(
        "--explain",
        "Save heat maps of the evidence, in `explained` unless told.",
        bare_value="explained",
        type=PATH,
        metavar="[DIR]",
        output=lambda s, _: _load("heat_maps").HeatMaps(s.explain, s.disk_cap_bytes, live=s.live),
        # A heat map is drawn in floats at up to 640×480 pixels, and each JPEG is made in memory.
        needs=Needs("heat maps", 20 * MIB, 4 * _KIB, opencv=True),
    )
    save_doubtful: Path | None = option(
        "--save-doubtful",
        "Save unknown and unsure frames here.",
        type=PATH,
        metavar="DIR",
        output=lambda s, _: _load("doubtful").DoubtfulFrames(
            s.save_doubtful, s.disk_cap_bytes, s.doubtful_below, live=s.live
        ),
        needs=Needs("doubtful frames", 6 * MIB, 12 * _KIB, opencv=True),
    )
    doubtful_below: float = option(
        "--doubtful-below",
        "The confidence under which a frame is unsure.",
        0.7,
        type=Number(0, 1),
        metavar="SHARE",
    )
    save_snapshots: Path | None = option(
        "--save-snapshots",
        "Save the picture of each change of state here.",
        type=PATH,
        metavar="DIR",
        output=lambda s, _: _load("snapshots").Snapshots(
            s.save_snapshots, s.disk_cap_bytes, live=s.live
        ),
        needs=Needs("saved snapshots", 6 * MIB, 4 * _KIB, opencv=True),
        kw_only=True,
    )
    send_snapshots: bool = option(
        "--send-snapshots",
        "Send the picture of each change of state to Home Assistant and the webhook.",
        False,
        is_flag=True,
        needs=Needs("sent snapshots", 6 * MIB, 16 * _KIB, opencv=True),
        kw_only=True,
    )
    history: Path | None = option(
        "--history",
        "Keep each change here, with its picture, for the page's timeline.",
        type=PATH,
        metavar="DIR",
        output=lambda s, _: _load("history").History(s.history, s.disk_cap_bytes, live=s.live),
        needs=Needs("history", 8 * MIB, 4 * _KIB, opencv=True),
        kw_only=True,
    )
    disk_cap_bytes: int = option(
        "--disk-cap",
        "The most that doubtful frames, snapshots, the history or a camera's heat maps take, each.",
        100 * MIB,
        shown="100M",
        type=Size(),
    )
    web: str | None = option(
        "--web",
        "Serve a page to watch, and with --photos to teach on.",
        bare_value=LOOPBACK,
        metavar="[[HOST:]PORT]",
        output=_feed,
        needs=Needs("web page", 24 * MIB, 2 * _KIB, opencv=True, once=True),
    )
    photos: Path | None = option(
        "--photos",
        "Teach on the page, from the photos in this folder. There need be no model yet.",
        type=PATH,
        metavar="DIR",
        needs=Needs("teaching", 16 * MIB, opencv=True),
        kw_only=True,
    )
    task: str | None = option(
        "--task",
        "What --photos are taught for.  [default: as last time, or classify]",
        type=click.Choice(list(TASKS)),
        kw_only=True,
    )
    teacher: str | None = option(
        "--teacher", "As for `teach`, with --photos.", metavar="NAME|FILE.tflite", kw_only=True
    )
    cameras: "tuple[Settings, ...]" = field(default=(), kw_only=True)
    """Those of each `[cameras.KEY]` in a file. Of the rest, only the page and budget then count."""
    key: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.cameras:
            return
        if self.photos and (self.inputs or not self.web):
            raise EdgeNsvmError(
                "--photos needs --camera and --web, as teaching is done on the page"
            )
        if (self.task or self.teacher) and not (self.photos or self.key):
            raise EdgeNsvmError("--task and --teacher need --photos")
        if self.inputs and self.live:
            raise EdgeNsvmError("give either files or --camera, not both")
        secure = self.mqtt is not None and mqtt_broker(self.mqtt).secure
        if self.mqtt_ca and not secure:
            raise EdgeNsvmError("--mqtt-ca needs --mqtt with an address that starts with mqtts://")
        if self.webhook is not None:
            webhook_target(self.webhook)
        if self.send_snapshots and not (self.mqtt or self.webhook):
            raise EdgeNsvmError("--send-snapshots needs --mqtt or --webhook")
        pin_assignments(self.gpio)
        parse_thresholds(self.thresholds)

    @property
    def each(self) -> "tuple[Settings, ...]":
        return self.cameras or (self,)

    @property
    def live(self) -> bool:
        return self.camera is not None

    @property
    def job(self) -> str:
        """What tells this run from others on a broker, and is the same tomorrow."""
        machine = Path("/etc/machine-id")
        files = (path.absolute() for path in (self.model_path, self.zones) if path)
        return f"{machine.is_file() and machine.read_bytes()!r} {self.camera} {[*map(str, files)]}"

    def chosen(self) -> Iterator[Option]:
        """The options that are set."""
        return (declared for name, declared in OPTIONS.items() if getattr(self, name))


OPTIONS: dict[str, Option] = {
    each.name: each.metadata["option"] for each in fields(Settings) if each.metadata
}
"""By the name of the field."""
