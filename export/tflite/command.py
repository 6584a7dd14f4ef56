"""`edge-nsvm export tflite`."""

from pathlib import Path

import click

from edge_nsvm.cli.options import model_option
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.export.options import parse_frame_size
from edge_nsvm.export.tflite import WRITER
from edge_nsvm.models.file import load_model


def _is_anothers_graph(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return content[4:8] == b"TFL3" and WRITER.encode() not in content


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@model_option
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="[default: the model's, as .tflite]"
)
@click.option(
    "--size",
    metavar="WxH",
    callback=parse_frame_size,
    help="Fix the input's size, such as your camera's.  [default: any size]",
)
def tflite(
    file: Path | None, model_path: Path, output: Path | None, size: tuple[int, int] | None
) -> None:
    """Write a TFLite graph from RGB image to scores, with the labels."""
    from edge_nsvm.export.tflite.convert import tflite_bytes  # It needs the extra, and help not.

    path = file or model_path
    model = load_model(path)
    named, output = output is not None, output or path.with_suffix(".tflite")
    if not named and _is_anothers_graph(output):
        raise EdgeNsvmError(
            f"{output}: holds a network that edge-nsvm did not write, such as a backbone. "
            "Name the file to write with -o"
        )
    try:
        content = tflite_bytes(model, size)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{path}: {error}") from error
    write_atomically(output, content)
    takes = "of {}×{} pixels".format(*size) if size else "at their own size (resize the input)"
    click.echo(f"Wrote {output} ({len(content) / 1e6:.2f} MB). It takes RGB images {takes}.")
