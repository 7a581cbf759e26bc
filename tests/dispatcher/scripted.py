"""A server on loopback that gives the answers which a real one can't be made to give on cue."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP, SILENCE = "hang up", "silence"


@contextmanager
def scripted(answer):
    """`answer(request)` gives HANG_UP, SILENCE after a stream's headers, or (status, body[, headers])."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.command, self.path, self.headers.get("Authorization")))
            reply = answer(self)
            self.close_connection = reply in (HANG_UP, SILENCE)
            if reply == SILENCE:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
                over.wait()
            elif reply != HANG_UP:
                status, body, *headers = reply
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **dict(*headers)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            over.set()
            server.shutdown()


def in_turn(*answers):
    remaining = iter(answers)
    return lambda _: next(remaining)


def write_kubeconfig(folder, server, user=None, **cluster):
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": server, **cluster}}],
        "users": [{"name": "test", "user": user or {"token": "secret"}}],
    }
    (path := folder / "kubeconfig").write_text(json.dumps(config))
    return path
