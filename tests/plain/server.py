"""A web server on loopback that stands in for the hosts of public files."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        ending = next((ending for ending in server.files if self.path.endswith(ending)), None)
        if ending is None:
            self.send_error(404)
            return
        content = server.files[ending]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Type", "text/html" if content.startswith(b"<html") else "application/octet-stream")
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if ending in server.cut else content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch):
    """Serves `files` by the ending of the address, and half of those in `cut`. The catalog points at it meanwhile."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.cut, server.asked = {}, set(), []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for host in ("GITHUB", "AAL_HOME", "OSF", "TEMPLATEFLOW"):
            monkeypatch.setattr(f"fcverse.io.atlases.catalog.{host}", server.url)
        thread = Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
