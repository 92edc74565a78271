"""A loopback file server that injects faults, and serves `URL/SITE/SOURCE/FILE` for any SITE."""

import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scratchlab.datasets.public.catalog import PUBLIC_FILES, PublicFile, compute_content_sha256


class FaultyServer(ThreadingHTTPServer):
    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), Handler)
        self.directory = Path(directory)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Per site, one entry per coming request: an HTTP status such as 403, "redirect", "stall",
        # "early-end", "hang-up", "html", or None for a valid response.
        self.faults = defaultdict(list)
        self.requests = []  # (site, path, Authorization header)
        self.stalling = threading.Event()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, site, path = self.path.partition("?")[0].split("/", 2)
        self.server.requests.append((site, path, self.headers["Authorization"]))
        fault = self.server.faults[site].pop(0) if self.server.faults[site] else None
        file = self.server.directory / path
        if isinstance(fault, int) or not file.is_file():
            self.send_error(fault or 404)
        elif fault == "redirect":
            self.send_response(302)
            self.send_header("Location", f"/elsewhere/{path}")
            self.end_headers()
        elif fault != "hang-up":
            body = b"<html>Please sign in</html>" if fault == "html" else file.read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault in ("stall", "early-end") else body)
            if fault == "stall":
                self.server.stalling.set()
                self.server.closing.wait()

    def log_message(self, *arguments):
        pass


def build_test_catalog(url, directory):
    """Return `PUBLIC_FILES` for the files in `directory`, at the sites "first" and "second"."""
    return {
        source: [
            PublicFile(
                file.name,
                [f"{url}/{site}/{source}/{file.name}" for site in ("first", "second")],
                compute_content_sha256(Path(directory, source, file.name), file.name),
            )
            for file in files
        ]
        for source, files in PUBLIC_FILES.items()
    }


def build_setup_script(server, timeout_seconds=1.0):
    return (
        f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})\n"
        "from scratchlab.datasets.public import catalog, download\n"
        "from tests.datasets.faulty_server import build_test_catalog\n"
        f"catalog.PUBLIC_FILES.update("
        f"build_test_catalog({server.url!r}, {str(server.directory)!r}))\n"
        f"download.TIMEOUT_SECONDS = {timeout_seconds}\n"
    )
