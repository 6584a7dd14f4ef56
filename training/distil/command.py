"""`edge-nsvm suggest`."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import filling
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.data.depth import with_levels
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.data.frames import with_clip_frames
from edge_nsvm.training.distil.choice import MAX_GROUPS, group_by_look, worth_labelling
from edge_nsvm.training.distil.footage import find_footage, sample_footage
from edge_nsvm.training.distil.networks import open_teacher
from edge_nsvm.zones import read_zones

_PATH = click.Path(path_type=Path)
_PICTURES = 1_500
_AREA = 1 << 20
"""These become the user's photos, which a later training may crop."""


@click.command()
@click.argument("footage", type=_PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=_PATH, required=True, help="A new or empty folder.")
@click.option(
    "--labelled",
    type=_PATH,
    metavar="DATA",
    help="Your photos so far. With them, choose what to label next; without, group by look.",
)
@click.option(
    "--count",
    type=click.IntRange(1),
    default=48,
    show_default=True,
    help="How many pictures to save in all.",
)
@click.option("--groups", type=click.IntRange(1, MAX_GROUPS), help="[default: 8]")
@click.option("--zones", type=_PATH, help="Cut the footage into these zones first.")
@click.option(
    "--teacher",
    metavar="NAME|FILE",
    help="Compare pictures with this network, as `train` does, rather than by their words.",
)
def suggest(
    footage: tuple[Path, ...],
    output: Path,
    labelled: Path | None,
    count: int,
    groups: int | None,
    zones: Path | None,
    teacher: str | None,
) -> None:
    """Pick the pictures in FOOTAGE (folders and videos) that are most worth a label."""
    if labelled and groups:
        raise click.UsageError("--groups is for footage with no labels, so leave out --labelled")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise EdgeNsvmError(f"{output}: it is not an empty folder. Name a new one")
    output.mkdir(parents=True, exist_ok=True)
    found, cuts = find_footage(footage), read_zones(zones) if zones else ()
    dataset = with_clip_frames(read_classes(labelled, "train"), View()) if labelled else None
    network = open_teacher(teacher) if teacher else None
    view = with_levels(View(), dataset.paths if dataset else found.photos)
    pictures = sample_footage(
        found,
        view=view,
        zones=cuts,
        zones_path=zones,
        count=_PICTURES,
        area=_AREA,
        progress=progress_bar,
    )
    folders: dict[str, list[Path]] = {}
    if dataset:
        for each in worth_labelling(
            dataset, pictures, count, teacher=network, view=view, progress=progress_bar
        ):
            folders.setdefault(each.label, []).append(each.path)
        advice = f"Move any that are in the wrong folder, then add them all to {labelled}."
    else:
        alike = group_by_look(
            pictures, min(groups or 8, count), teacher=network, view=view, progress=progress_bar
        )
        for number, group in enumerate(alike, 1):
            # From the more typical half, and across it, since the very first are nearly the same.
            each_count = count // len(alike)
            folders[f"group-{number}"] = group[:: max(1, len(group) // 2 // each_count)][
                :each_count
            ]
        advice = "Rename each folder for its class, merge or delete the others, and train on them."
    with filling(output) as draft:
        _save(folders, draft)
    for name, paths in folders.items():
        click.echo(f"{len(paths):>5}  {name}")
    saved = sum(map(len, folders.values()))
    click.echo(f"Wrote {saved} of {len(pictures):,} varied pictures to {output}. {advice}")


def _save(folders: Mapping[str, Sequence[Path]], output: Path) -> None:
    """No two share a name, so that moving one between the folders replaces nothing."""
    taken: set[str] = set()
    for name, paths in folders.items():
        # A class from a file of labels may have any name.
        folder = output / (name.replace(os.sep, "_").lstrip(".") or "_")
        folder.mkdir(exist_ok=True)
        for path in paths:
            file_name, copy = path.name, 1
            while file_name.casefold() in taken:
                copy += 1
                file_name = f"{copy}_{path.name}"
            taken.add(file_name.casefold())
            shutil.copyfile(path, folder / file_name)
