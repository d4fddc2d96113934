"""A proxy that records what GlassBox asks of the catalog."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import requests


class Request(NamedTuple):
    method: str
    path: str
    body: bytes


class Tap(ThreadingHTTPServer):
    def __init__(self, address, upstream):
        super().__init__((address, 0), Relay)
        self.url, self.upstream = f"http://{address}:{self.server_port}", upstream
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def writes(self):
        return [it for it in self.requests if it.method != "GET" and "/batchGet" not in it.path]


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.command, self.path, body))
        url = self.server.upstream + self.path
        answer = requests.request(self.command, url, headers=self.headers, data=body, timeout=60)
        self.send_response(answer.status_code)
        self.send_header("Content-Length", str(len(answer.content)))
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_POST = do_PATCH = relay

    def log_message(self, *_):
        pass
