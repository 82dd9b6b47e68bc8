"""A real Prometheus."""

import contextlib
import json
import urllib.parse

from tests.support.programs import SERVICES, background, fetch
from tests.support.sshd import free_port


@contextlib.contextmanager
def running_prometheus(folder, metrics_url):
    """Gives a function from a query to its result, which is empty until the server is up and has scraped."""
    job = {"job_name": "agents", "static_configs": [{"targets": [metrics_url.split("/")[2]]}]}
    (folder / "prometheus.yml").write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        try:
            reply = fetch(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
        except OSError:
            return []
        return json.loads(reply)["data"]["result"]

    options = f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"
    with background([SERVICES / "servers/bin/prometheus"], *options, f"--web.listen-address={address}"):
        yield query
