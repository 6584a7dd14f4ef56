"""An MJPEG camera on loopback. As a script: `mjpeg_server.py PORT FPS FRAMES_PER_SCENE FOLDER...`.

It needs only the standard library, so that the soak can start it again in a few milliseconds.
"""

import base64
import itertools
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


class MjpegServer(socketserver.ThreadingTCPServer):
    """Each client gets `next_jpeg()` about `fps` times a second, while `flowing` is set."""

    allow_reuse_address = daemon_threads = True

    def __init__(
        self, next_jpeg: Callable[[], bytes], fps: float, port: int = 0, login: str = ""
    ) -> None:
        super().__init__(("127.0.0.1", port), _Client)
        self.port = self.socket.getsockname()[1]
        self.next_jpeg, self.fps, self.login = next_jpeg, fps, login
        self.flowing, self.ended = threading.Event(), threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self) -> None:
        self.ended.set()
        self.flowing.set()
        self.shutdown()
        super().server_close()


class _Client(socketserver.StreamRequestHandler):
    server: MjpegServer
    disable_nagle_algorithm = True

    def handle(self) -> None:
        server = self.server
        with suppress(OSError):
            request = b""
            while line := self.rfile.readline().strip():
                request += line
            if base64.b64encode(server.login.encode()) not in request:
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="x"\r\n\r\n')
                return
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=next\r\n\r\n"
            )
            while server.flowing.wait() and not server.ended.is_set():
                jpeg = server.next_jpeg()
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
                time.sleep(1 / server.fps)


def main(port: str, fps: str, frames_per_scene: str, *folders: str) -> None:
    scenes = [[path.read_bytes() for path in sorted(Path(folder).iterdir())] for folder in folders]
    frames = (
        jpeg
        for scene in itertools.cycle(scenes)
        for jpeg in itertools.islice(itertools.cycle(scene), int(frames_per_scene))
    )
    MjpegServer(frames.__next__, float(fps), int(port)).ended.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
