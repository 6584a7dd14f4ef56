"""Options that several exports share."""

import re

import click


def parse_frame_size(_: object, __: object, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if match := re.fullmatch(r"([0-9]{1,9})[xX×]([0-9]{1,9})", text):
        return int(match[1]), int(match[2])
    raise click.BadParameter("write the width and the height, as 640x480")
