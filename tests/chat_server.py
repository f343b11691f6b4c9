"""A scripted chat completions server on the loopback interface."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


def completion(content, finish="stop", **message):
    return 200, {"choices": [{"finish_reason": finish, "message": {"content": content, **message}}]}


def failure(status, message):
    return status, {"error": {"message": message}}


@contextmanager
def chat_server(script):
    """Answers each request with `script(body)`, a (status, JSON). Has `url`, `bodies`, `headers`, `keys`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.bodies.append(body)
            server.headers.append(self.headers)
            server.keys.append(self.headers["Authorization"])
            status, reply = script(body) if self.path == "/v1/chat/completions" else failure(404, "Not found")
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            if status == 307:
                self.send_header("Location", reply)
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.bodies, server.headers, server.keys = [], [], []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
