"""The exporter and the relay serve all that a release did, from the files that it left."""

import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from tests.release.corrections import CORRECTED
from tests.release.matching import json_losses, metric_losses
from tests.release.surface import FOLDER, RELEASES, saved, unpack

# These tell of the moment or of the machine that serves them.
VARYING = {
    "edgebench_benchmark_last_success_timestamp_seconds",
    "edgebench_device_info",
    "edgebench_energy_joules_total",
    "edgebench_exporter_cpu_seconds_total",
    "edgebench_exporter_memory_bytes",
    "edgebench_scrape_duration_seconds",
    "edgebench_sensor_up",
    "edgebench_throttle_seconds_total",
}


def make_recent(home):
    """Results are served for 30 days, so their dates move up to today. A notice is fresh once it is unpacked."""
    latest = json.loads((home / "latest-results.json").read_text())
    age = timedelta(seconds=int(time.time() - max(result["time"] for result in latest["results"])) - 3600)
    for result in latest["results"]:
        result["time"] += age.total_seconds()
    (home / "latest-results.json").write_text(json.dumps(latest))
    with closing(sqlite3.connect(home / "store.sqlite")) as store, store:
        for run, started in store.execute("SELECT id, started FROM runs").fetchall():
            moved = datetime.fromisoformat(started[:19]) + age
            store.execute("UPDATE runs SET started = ? WHERE id = ?", (moved.isoformat() + started[19:], run))


@pytest.mark.parametrize(
    ("release", "board"), [(release, board) for release in RELEASES for board in saved(release, "served")["exporter"]]
)
def test_the_exporter_serves_a_capture_the_latest_results_and_a_trackers_notice(release, board, tmp_path):
    work = unpack(FOLDER / release / "stored.zip", tmp_path)
    make_recent(tmp_path / "home")

    new = work.scrape("edgebench_agent serve", ["/metrics"], f"captures/synthetic-{board}")["/metrics"]

    assert list(metric_losses(saved(release, "served")["exporter"][board], new, CORRECTED[release], VARYING)) == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_relay_serves_the_store_its_targets_and_a_host(release, tmp_path):
    work, old = unpack(FOLDER / release / "stored.zip", tmp_path), saved(release, "served")["relay"]
    make_recent(tmp_path / "home")

    new = work.scrape("edgebench serve -i relay.yaml", old, "captures/synthetic-agx_orin_r36")

    assert list(json_losses(old.pop("/targets"), new["/targets"], CORRECTED[release])) == []
    for path, exposition in old.items():
        assert list(metric_losses(exposition, new[path], CORRECTED[release], VARYING)) == [], path


@pytest.mark.parametrize("release", RELEASES)
def test_the_manual_still_offers_every_metric(release):
    """The only check on those that need an NVIDIA driver or a run under way."""
    manual = "".join(page.read_text(encoding="utf-8") for page in (FOLDER.parents[1] / "docs").rglob("*.md"))

    assert set(saved(release, "served")["documented"]) - set(re.findall(r"`(?:edgebench_)?(\w+)", manual)) == set()
