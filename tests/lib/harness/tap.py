"""A proxy that records what GlassBox asks of the catalog."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import requests


class Request(NamedTuple):
    method: str
    path: str
    body: bytes

    def is_write(self):
        return self.method != "GET" and "/batchGet" not in self.path


class Tap(ThreadingHTTPServer):
    def __init__(self, address, upstream):
        super().__init__((address, 0), Relay)
        self.url, self.upstream = f"http://{address}:{self.server_port}", upstream
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def forward(self, method, url, headers, body):
        return requests.request(method, url, headers=headers, data=body, timeout=60)

    def writes(self):
        return [it for it in self.requests if it.is_write()]


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request := Request(self.command, self.path, body))
        status, content = self.respond(request)
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def respond(self, request):
        url = self.server.upstream + request.path
        answer = self.server.forward(request.method, url, self.headers, request.body)
        return answer.status_code, answer.content

    do_GET = do_POST = do_PATCH = relay

    def log_message(self, *_):
        pass
