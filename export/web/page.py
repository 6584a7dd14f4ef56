"""The page, with what makes it installable and keeps it offline."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Mapping
from string import Template

from PIL import Image, ImageDraw

from edge_nsvm.export.web.wasm import ASSETS

MANIFEST = "edge-nsvm.webmanifest"
_ICON_SIDES = (192, 512)
_BLUE = "#2360d8"


def page_files(title: str, camera_area: int) -> dict[str, bytes]:
    icons = {f"icon-{side}.png": side for side in _ICON_SIDES}
    manifest = {
        "name": title,
        "start_url": "index.html",
        "display": "standalone",
        "theme_color": _BLUE,
        "background_color": _BLUE,
        "icons": [
            {"src": name, "sizes": f"{side}x{side}", "type": "image/png", "purpose": "any maskable"}
            for name, side in icons.items()
        ],
    }
    return {
        MANIFEST: json.dumps(manifest, indent=1).encode(),
        **{name: _icon(side) for name, side in icons.items()},
        "index.html": _html(title, camera_area).encode(errors="replace"),
    }


def service_worker(files: Mapping[str, bytes]) -> bytes:
    """It changes whenever one of `files` does, which has a browser store them all again."""
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:16]
    return f"const FILES = {json.dumps(list(files))}; // {digest}\n{_text('offline.js')}".encode()


def _html(title: str, camera_area: int) -> str:
    """Script and style are inline, as a browser refuses such files with the wrong MIME type."""
    script = "\n".join(map(_text, ("edge-nsvm.mjs", "drawing.js", "page.js")))
    style = _text("page.css")
    # The browser itself then holds the page to its own host.
    policy = (
        f"default-src 'self'; script-src {_hash(script)} 'wasm-unsafe-eval'; worker-src 'self'; "
        f"style-src {_hash(style)}; form-action 'none'; base-uri 'none'"
    )
    return Template(_text("page.html")).substitute(
        title=html.escape(title), camera_area=camera_area, policy=policy, script=script, style=style
    )


def _text(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _icon(side: int) -> bytes:
    """A viewfinder, within the circle that a phone's launcher never cuts off."""
    unit = 32
    large = Image.new("RGB", (32 * unit, 32 * unit), _BLUE)
    draw = ImageDraw.Draw(large)

    def box(across: float, down: float) -> list[float]:
        return [unit * edge for edge in (16 - across, 16 - down, 16 + across, 16 + down)]

    draw.rounded_rectangle(box(9, 9), 2 * unit, outline="white", width=2 * unit)
    draw.rectangle(box(3.5, 10), _BLUE)
    draw.rectangle(box(10, 3.5), _BLUE)
    draw.ellipse(box(3.5, 3.5), "#ffb347")
    encoded = io.BytesIO()
    large.resize((side, side), Image.Resampling.BOX).quantize(16).save(encoded, "png")
    return encoded.getvalue()
