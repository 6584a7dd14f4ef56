"""`edge-nsvm teach` as a function."""

from contextlib import ExitStack, closing
from pathlib import Path

from edge_nsvm.cameras.find import AUTO, find_camera
from edge_nsvm.live import stop_on_signals
from edge_nsvm.training.teach.routes import teaching_app
from edge_nsvm.training.teach.session import Options, Session
from edge_nsvm.web.address import parse_address
from edge_nsvm.web.server import Server


def run_teaching(
    data: Path,
    model_path: Path | None,
    camera: str,
    address: str,
    profile: str | None = None,
    doubtful: Path | None = None,
    options: Options | None = None,
) -> None:
    """Serve the page, on the main thread, until a signal comes.

    Without `model_path`, the model is `model.nsvm`, unless that is another folder's.
    """
    # Mistyped options are refused before any folder is made.
    parse_address(address)
    if camera != AUTO:
        find_camera(camera)
    session = Session(data, model_path, camera, profile, doubtful, options)
    with ExitStack() as opened:
        opened.enter_context(stop_on_signals(session.stop))
        opened.enter_context(closing(session))
        opened.enter_context(closing(Server(address, teaching_app(session))))
        opened.callback(session.questions.cancel)  # The server would wait for it.
        session.run()
