"""`edge-nsvm` serving a page, and a client of it."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from edge_nsvm.common.errors import EdgeNsvmError

_PATIENCE_S = 120.0


class ServedPage:
    """`edge-nsvm` serving a page on a free port, and a client that asks what the page asks."""

    def __init__(self, *arguments: object, web: str = "0", **options: Any) -> None:
        command = [sys.executable, "-m", "edge_nsvm", *map(str, arguments), "--web", web]
        self.process = subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **{"stdout": subprocess.DEVNULL} | options,
        )
        assert self.process.stderr
        self.log = ""
        for line in self.process.stderr:
            self.log += line
            if match := re.match(r"Open (http://\S+:(\d+)/\S*)", line):
                self.link, self.port = match[1], int(match[2])
                return
        raise EdgeNsvmError(f"no page was served:\n{self.close()}")

    def ask(self, path: str, body: bytes | None = None, **headers: str) -> tuple[int, bytes]:
        """A post if there is a body."""
        usual = {
            "Origin": f"http://127.0.0.1:{self.port}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=_PATIENCE_S)) as connection:
            connection.request("GET" if body is None else "POST", path, body, usual | headers)
            response = connection.getresponse()
            return response.status, response.read()

    def post(self, path: str, **fields: str) -> Any:
        status, answer = self.ask(path, urlencode(fields).encode())
        if status != 200:
            raise EdgeNsvmError(answer.decode())
        return json.loads(answer)

    def state(self) -> Any:
        return json.loads(self.ask("/state")[1])

    def frame(self, query: str = "") -> tuple[Any, bytes]:
        report, _, picture = self.ask(f"/frame{query}")[1].partition(b"\n")
        return json.loads(report), picture

    def train(self) -> Any:
        """Press Train, and follow it as the page does. Returns the last status."""
        status = self.post("/train")["training"]
        while status["phase"] == "running":
            time.sleep(0.1)
            status = self.state()["training"]
        return status

    def cpu_s(self) -> float:
        """With that of the children that have ended."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def close(self) -> str:
        """Ask it to end, and return all that it logged."""
        if self.process.stderr and not self.process.stderr.closed:
            self.process.terminate()
            with self.process, self.process.stderr:
                self.log += self.process.stderr.read()
        return self.log
