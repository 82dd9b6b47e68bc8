"""A model hub on loopback, with as much of its API as huggingface_hub needs to fetch files."""

import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "a" * 40


@contextlib.contextmanager
def hub(repositories, cache):
    """Gives the client's environment, and the list of the files that it has downloaded."""
    downloads = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            route = r"(/api/models)?/([^/]+/[^/]+)(?:/(tree|revision|resolve)/[^/]+/?(.*))?"
            _, name, action, file = re.fullmatch(route, unquote(urlsplit(self.path).path)).groups()
            files = repositories.get(name)
            if files is None:
                self.reply(404, b"{}")
            elif action == "resolve":
                downloads.extend([file] * (self.command == "GET"))
                self.reply(200, files[file])
            elif action == "tree":
                tree = [
                    {"type": "file", "path": path, "size": len(one), "oid": oid(one)} for path, one in files.items()
                ]
                self.reply(200, json.dumps(tree).encode())
            else:
                about = {"id": name, "sha": COMMIT, "siblings": [{"rfilename": path} for path in files]}
                self.reply(200, json.dumps(about).encode())

        do_HEAD = do_GET

        def reply(self, status, body):
            self.send_response(status)
            for header in {"Content-Length": len(body), "ETag": f'"{oid(body)}"', "X-Repo-Commit": COMMIT}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        private = {"HF_HOME": str(cache), "HF_HUB_CACHE": str(cache / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        try:
            yield {"HF_ENDPOINT": endpoint, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", **private}, downloads
        finally:
            server.shutdown()


def oid(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
