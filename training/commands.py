"""`edge-nsvm train` and `edge-nsvm demo`."""

import logging
import math
import re
from functools import partial
from pathlib import Path
from time import perf_counter

import click

from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import check_writable, refuse_input
from edge_nsvm.common.memory import camera_bytes, format_size, parse_size, video_bytes
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.devices.microcontrollers.boards import MICROCONTROLLERS
from edge_nsvm.models.file import save_model
from edge_nsvm.models.machine import KERNELS
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.backbone import add_backbone, check_backbone
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.demo import run_demo
from edge_nsvm.training.distil.options import prepare_teaching, teacher_options
from edge_nsvm.training.evaluation.metrics import confusion_matrix
from edge_nsvm.training.evaluation.small_differences import on_small_differences
from edge_nsvm.training.head_command import check_task_options, task_options, train_head
from edge_nsvm.training.microcontroller import describe_fit, fit_profile
from edge_nsvm.training.tasks.classify import trainer
from edge_nsvm.training.tasks.classify.budget import LADDER, Budget, TradeOff, train_within
from edge_nsvm.training.tasks.classify.cautions import chance_level, dropped_view
from edge_nsvm.training.tasks.classify.profiles import PROFILE_NAMES, Profile
from edge_nsvm.training.tasks.classify.solver import Solver, nsvm
from edge_nsvm.training.timing import FRAME_SIZE, cascade_time_ms, frame_time_ms, sample_frames

_log = logging.getLogger(__name__)
_PATH = click.Path(path_type=Path)


def _milliseconds(text: str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(ms|s)?\s*", text, re.IGNORECASE)
    if not match:
        raise EdgeNsvmError(f"'{text}' is not a time. Write it as 5ms")
    return float(match[1]) * (1000 if match[2] in ("s", "S") else 1)


def _crop(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, width, height = map(float, text.split(","))
    except ValueError:
        raise EdgeNsvmError(f"'{text}' is not four shares, such as 0.25,0,0.5,1") from None
    return left, top, width, height


@click.command()
@click.argument("data", type=_PATH)
@click.option("-o", "--output", type=_PATH, default=DEFAULT_MODEL, show_default=True)
@task_options
@click.option("--profile", type=click.Choice(PROFILE_NAMES), help="[default: by the photos' size]")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="The same seed gives the same model."
)
@click.option(
    "--rotate",
    type=click.Choice(["0", "90", "180", "270"]),
    default="0",
    help="Turn every photo and frame clockwise.",
)
@click.option("--flip", is_flag=True, help="Then mirror it.")
@click.option(
    "--crop",
    type=_crop,
    default="0,0,1,1",
    metavar="L,T,W,H",
    help="Then look at this part, in shares from 0 to 1.",
)
@click.option("--any-angle", is_flag=True, help="The things may lie turned by any angle.")
@click.option(
    "--time-budget",
    type=_milliseconds,
    metavar="TIME",
    help="Choose the most accurate size that takes at most this a frame, such as 5ms.",
)
@click.option(
    "--memory-budget",
    type=parse_size,
    metavar="SIZE",
    help="And that runs in this much memory, such as 64M.",
)
@click.option(
    "--device",
    type=click.Choice([*BOARDS, *MICROCONTROLLERS]),
    help="A Raspberry Pi, to estimate a budget's time for. Or a microcontroller, to choose the "
    "most accurate size that fits its flash and RAM.",
)
@click.option("--backbone", type=_PATH, help="A .tflite network whose features join the words.")
@click.option("--cascade", is_flag=True, help="Run the backbone only where the words are unsure.")
@click.option("--kernel", type=click.Choice(KERNELS), default=KERNELS[0], show_default=True)
@teacher_options
def train(
    data: Path,
    output: Path,
    task: str,
    size: int | None,
    false_alarms: float,
    profile: str | None,
    seed: int,
    rotate: str,
    flip: bool,
    crop: tuple[float, float, float, float],
    any_angle: bool,
    time_budget: float | None,
    memory_budget: int | None,
    device: str | None,
    backbone: Path | None,
    cascade: bool,
    kernel: str,
    unlabelled: tuple[Path, ...],
    teacher: str | None,
    zones: Path | None,
) -> None:
    """Learn the classes in DATA: a folder of photos for each, a downloaded set or its archive.

    With --task locate, DATA holds photos and their boxes, points or masks. With --task anomaly, it
    holds photos of good parts.
    """
    check_task_options(task)
    start, budgeted = perf_counter(), time_budget is not None or memory_budget is not None
    if cascade and not backbone:
        raise click.UsageError("--cascade needs --backbone")
    chip = MICROCONTROLLERS.get(device or "")
    if chip and (budgeted or backbone or profile == "paper"):
        raise click.UsageError(
            "a microcontroller's flash and RAM are its budget, and it runs neither a backbone nor "
            "the paper profile. Leave those out"
        )
    if device and not chip and task != "classify":
        raise click.UsageError(f"--device {device} is for --task classify")
    if device and not chip and not budgeted:
        raise click.UsageError("--device needs --time-budget or --memory-budget")
    if profile and budgeted:
        raise click.UsageError("a budget chooses the profile, so leave out --profile")
    check_writable(output)
    view, solver, fuse = View(crop, int(rotate), flip), _solver(kernel), None
    if task != "classify":
        _warn(dropped_view(output, view))
        train_head(task, data, output, view, seed, size, false_alarms, chip)
        return
    if backbone:
        check_backbone(backbone)
        fuse = partial(add_backbone, backbone=backbone, cascade=cascade, progress=progress_bar)
    dataset = read_classes(data, "train")
    teach, lessons = prepare_teaching(unlabelled, teacher, zones, output, solver), {}
    refuse_input(output)
    _warn(dropped_view(output, view))

    def train_words(profile: str | Profile | None) -> trainer.Trained:
        plain = trainer.train(
            dataset,
            profile=profile,
            seed=seed,
            view=view,
            any_angle=any_angle,
            solver=solver,
            progress=progress_bar,
        )
        if not teach:
            return plain
        taught = teach(plain)
        lessons[plain.model.profile] = taught.summary()
        return taught.trained

    if budgeted:
        time_ms, memory_bytes = (math.inf if b is None else b for b in (time_budget, memory_budget))
        budget = Budget(time_ms, memory_bytes, BOARDS[device] if device else None)
        trade_off = train_within(budget, train_words, fuse)
        _print_trade_off(trade_off, budget)
        trained = words = trade_off.trained
    elif chip:
        trained = words = fit_profile(chip, train_words, profile)
    else:
        words = train_words(profile)
        trained = fuse(words) if fuse else words
    save_model(trained.model, output)
    _print_learned(trained, perf_counter() - start)
    if teach:
        click.echo(lessons[trained.model.profile])
    if trained is not words:
        click.echo(f"Without the backbone: {words.accuracy:.1%}")
    frames = sample_frames(trained)
    time_ms = frame_time_ms(trained.model, frames)
    if (added := trained.model.backbone) and added.cascade:
        mean_ms = cascade_time_ms(trained.model, frames, time_ms)
        click.echo(
            f"Cascade: {added.unsure_share:.0%} of held-out photos went to the backbone, "
            f"which makes a mean of {mean_ms:.2f} ms a frame"
        )
    click.echo(
        f"Wrote {output}: {output.stat().st_size / 1e6:.2f} MB, {time_ms:.2f} ms per "
        f"{FRAME_SIZE[0]}×{FRAME_SIZE[1]} frame (measured here, one thread"
        f"{', backbone included' if trained.model.backbone else ''})"
    )
    if chip:
        click.echo(describe_fit(chip, trained.model, output))


@click.command()
@click.option("-o", "--output", type=_PATH, help="Keep the model in this file.")
def demo(output: Path | None) -> None:
    """Train on three textures and classify unseen parts of them. Needs no camera."""
    start = perf_counter()
    shown = run_demo(progress_bar)
    if output:
        save_model(shown.trained.model, output)
    _print_learned(shown.trained, perf_counter() - start)
    click.echo(f"\n{'truth':<8}{'label':<8}{'confidence':>10}{'time':>10}")
    for truth, result in shown.answers:
        answer = f"{result.label or '?':<8}{result.confidence:>10.0%}"
        click.echo(f"{truth:<8}{answer}{result.time_ms['total']:>7.2f} ms")
    right = sum(truth == result.label for truth, result in shown.answers)
    click.echo(f"\n{right} of {len(shown.answers)} right, on pixels that training never saw.")
    click.echo("Next, with a folder of photos per class: edge-nsvm train photos/")


def _solver(kernel: str) -> Solver:
    if kernel == KERNELS[0]:
        return nsvm.solve
    from edge_nsvm.training.estimators.export import solver_for

    return solver_for(kernel)


def _print_learned(trained: trainer.Trained, seconds: float) -> None:
    model = trained.model
    click.echo(
        f"Learned {len(model.classes)} classes from {sum(model.photo_counts)} photos "
        f"in {seconds:.1f} s, at the size '{model.profile}'."
    )
    click.echo(
        f"Validation accuracy: {trained.accuracy:.1%} "
        f"(the mean over classes, on {len(trained.held_out_scores)} held-out photos)"
    )
    click.echo(trained.scope)
    _warn(chance_level(trained.accuracy, model.photo_counts, len(trained.held_out_scores)))
    labels = [example.label for fold in trained.folds for example in fold.held_out]
    confusion = confusion_matrix(labels, trained.held_out_scores.argmax(1), len(model.classes))
    for advice in on_small_differences(trained.dataset, confusion, model.view):
        click.echo(advice)


def _warn(caution: str | None) -> None:
    if caution:
        _log.warning("Warning: %s", caution)


def _print_trade_off(trade_off: TradeOff, budget: Budget) -> None:
    click.echo(f"{'size':<22}{'time':>10}{'memory':>8}{'accuracy':>10}")
    for option in trade_off.options:
        accuracy = "-" if option.accuracy is None else f"{option.accuracy:.1%}"
        note = "chosen" if option is trade_off.chosen else "" if option.fits else "over budget"
        costs = f"{option.time_ms:>7.2f} ms{format_size(option.memory_bytes):>8}"
        click.echo(f"{option.name:<22}{costs}{accuracy:>10}  {note}".rstrip())
    basis = "measured here"
    if budget.board:
        basis = f"estimated for one core of a {budget.board.title}: the slow end of the range"
    click.echo(f"Times are {basis}.")
    if len(trade_off.options) > len(LADDER):
        click.echo("A backbone is costed on every frame, which is a cascade's worst case.")
    camera, video = (format_size(needs(*FRAME_SIZE)) for needs in (camera_bytes, video_bytes))
    click.echo(
        f"Memory is planned here for {FRAME_SIZE[0]}×{FRAME_SIZE[1]} photos. A camera of that size "
        f"adds about {camera}, and a video or a stream about {video}.\n"
    )
