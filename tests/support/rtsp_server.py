"""MediaMTX on loopback, fed by the ffmpeg program."""

import json
import subprocess
from contextlib import contextmanager

from tests.support import program
from tests.support.broker import reserved_port, wait_for, wait_until_listening


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def rtsp_server(folder):
    """Its address, with a login; a way to publish a clip over and over; and its process."""
    log = folder / "log"
    with reserved_port() as port, log.open("wb") as output:
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "me", "pass": "hunter2", "permissions": rights}],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        address = f"rtsp://me:hunter2@127.0.0.1:{port}"

        @contextmanager
        def publish(clip):
            url, start = f"{address}/{clip.stem}", log.stat().st_size
            source = ["-v", "fatal", "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"]
            with running([program("ffmpeg"), *source, "-rtsp_transport", "tcp", "-f", "rtsp", url]):
                wait_for(lambda: f"publishing to path '{clip.stem}'" in log.read_text()[start:])
                yield url

        with running([program("mediamtx")], cwd=folder, stdout=output) as process:
            wait_until_listening(port)
            yield address, publish, process
