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
        threading.Thread(target=self.serve_forever).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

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
        url, options = self.server.upstream + request.path, {"headers": self.headers, "timeout": 60}
        answer = requests.request(request.method, url, data=request.body, **options)
        return answer.status_code, answer.content

    do_GET = do_POST = do_PATCH = relay

    def log_message(self, *_):
        pass
