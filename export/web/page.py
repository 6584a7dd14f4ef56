"""The page, with what makes it installable and keeps it offline."""

import base64
import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw

from edge_nsvm import web
from edge_nsvm.common.templates import render
from edge_nsvm.export.web.wasm import ASSETS

MANIFEST = "edge-nsvm.webmanifest"
_ICON_SIDES = (192, 512)
_MARKS = Path(web.__file__).with_name("assets") / "marks.js"
_BLUE = "#2360d8"


def page_files(
    title: str, needed: Mapping[str, bytes], settings: Mapping[str, object]
) -> dict[str, bytes]:
    """The page takes the `needed` files only as they are now, and so does its offline copy."""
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
    digests = {name: _digest(content) for name, content in needed.items()}
    settings = {**settings, "digests": digests}
    edition = hashlib.sha256(_html(title, settings, "")).hexdigest()[:16]
    files = {
        MANIFEST: json.dumps(manifest, indent=1).encode(),
        **{name: _icon(side) for name, side in icons.items()},
        "index.html": _html(title, settings, edition),
    }
    # Hosts may rewrite pages and pictures, so those have no digest.
    kept = json.dumps(dict.fromkeys(files, "") | digests)
    worker = f'const EDITION = "{edition}", FILES = {kept};\n{_text("offline.js")}'
    return files | {"offline.js": worker.encode()}


def module_text() -> str:
    return _text("edge-nsvm.mjs") + "\n" + _text("sensor.js")


def _html(title: str, settings: Mapping[str, object], edition: str) -> bytes:
    """Script and style are inline, as a browser refuses such files with the wrong MIME type."""
    script = "\n".join(
        [module_text(), _text(_MARKS), *map(_text, ("heat.js", "photo.js", "page.js"))]
    )
    style = _text("page.css")
    # The browser itself then holds the page to its own host.
    policy = (
        f"default-src 'self'; script-src '{_digest(script.encode())}' 'wasm-unsafe-eval'; "
        f"worker-src 'self'; "
        f"style-src '{_digest(style.encode())}'; form-action 'none'; base-uri 'none'"
    )
    page = render(
        ASSETS / "page.html",
        title=title,
        settings=settings,
        edition=edition,
        policy=policy,
        script=script,
        style=style,
    )
    return page.encode(errors="replace")


def _text(name: str | Path) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _digest(content: bytes) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}"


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
