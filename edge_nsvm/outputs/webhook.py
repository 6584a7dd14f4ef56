"""An HTTP POST on each change of state."""

import base64
import http.client
import json
from contextlib import closing
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Fields
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.addresses import webhook_target
from edge_nsvm.outputs.on_change import OnChange
from edge_nsvm.outputs.snapshots import snapshot
from edge_nsvm.pictures.frames import Image

_TIMEOUT_S = 10.0


class Webhook(OnChange):
    def __init__(self, url: str, snapshots: bool = False) -> None:
        self._snapshots = snapshots
        self._server = server = webhook_target(url)
        self._headers = {"Content-Type": "application/json"}
        if server.user:
            login = base64.b64encode(
                f"{server.user}:{server.password or ''}".encode(errors="surrogateescape")
            )
            self._headers["Authorization"] = f"Basic {login.decode()}"
        super().__init__(f"Webhook at {server}")

    def extras(self, image: Image, record: Record) -> dict[str, Any]:
        if not self._snapshots:
            return {}
        return {"snapshot": base64.b64encode(snapshot(image, record)).decode()}

    def deliver(self, fields: Fields, message: dict[str, Any]) -> None:
        # Not urllib, which would follow a redirect with a GET, lose the state and call it success.
        server = self._server
        kind = http.client.HTTPSConnection if server.secure else http.client.HTTPConnection
        try:
            with closing(kind(server.host, server.port, timeout=_TIMEOUT_S)) as connection:
                connection.request("POST", server.target, json.dumps(message), self._headers)
                with connection.getresponse() as response:
                    status = response.status
        except http.client.HTTPException as error:
            raise EdgeNsvmError(f"gave no HTTP answer ({type(error).__name__})") from error
        if status >= 300:
            raise EdgeNsvmError(f"answered with HTTP status {status}")
