"""A real Prometheus, with the configuration that we ship, over a fleet of synthetic Jetsons and a laptop."""

import contextlib
import copy
import json
import os
import shutil
import signal
import sys
from types import SimpleNamespace

import pytest

from tests.support import dashboards
from tests.support.boards import NVML, write_board
from tests.support.nvml import FakeNvml
from tests.support.programs import (
    AGENT,
    CONTROLLER,
    ROOT,
    SERVICES,
    background,
    call,
    eventually,
    exporter,
    fetch,
    private_home,
    status_of,
    write_plan,
    written_pid,
)
from tests.support.prometheus import hurry, running_prometheus
from tests.support.runs import processes_at_home_in, wire
from tests.support.sshd import running_fleet
from tests.support.troubled_runs import store_nights

BOARDS = {"a": "agx_orin_r36", "b": "laptop", "c": "orin_nano"}
ODD_NAME = "nano (3)/ü"
INVENTORY = {
    "a": {"groups": ["jetson", "lab"], "labels": {"site": "bench"}},
    "b": {"groups": ["laptop"]},
    ODD_NAME: {"address": "c", "groups": ["jetson"]},
    "down": None,
}
PLAN = """
    defaults: {budget: 100ms, device: cpu}
    benchmarks:
      - {workload: matmul, size: 128}
      - {workload: pinn, points: 50, variant: [standard, optimized], groups: lab}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory, fake_nvml_library):
    folder, variables = tmp_path_factory.mktemp("monitored"), {}
    for host, board in BOARDS.items():
        FakeNvml(folder / f"nvml-{host}").set(**NVML[board])
        root = write_board(folder / board, board)
        (root / "proc/stat").unlink(missing_ok=True)
        (root / "proc/stat").symlink_to("/proc/stat")
        variables[host] = {
            "EDGEBENCH_SYSROOT": root,
            "FAKE_NVML": folder / f"nvml-{host}",
            "LD_LIBRARY_PATH": fake_nvml_library,
        }
    env = private_home(folder)
    with contextlib.ExitStack() as stack:
        fleet = stack.enter_context(running_fleet(folder, variables=variables))
        chosen = (
            "-i",
            write_plan(folder, json.dumps({"hosts": INVENTORY}), "inventory.yaml"),
            "-F",
            fleet.config(folder),
        )
        call(CONTROLLER, "run", write_plan(folder, PLAN), *chosen, "--limit", "a,b", env=env)
        # What no real run here can give: a GPU's results, and each kind of trouble.
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EDGEBENCH_HOME", env["EDGEBENCH_HOME"])
            journal = store_nights(folder, {"a": 1}, "a")["a"]
        (fleet.data_home("a") / "runs/synthetic").mkdir()
        shutil.copy(journal, fleet.data_home("a") / "runs/synthetic/journal.jsonl")
        endless = write_plan(folder, "benchmarks: [{workload: command, run: sleep 0.2, sustain: 1h}]", "endless.yaml")
        call(CONTROLLER, "run", endless, *chosen, "--limit", ODD_NAME, "--detach", env=env)
        stack.callback(call, CONTROLLER, "cancel", env=env)
        relay = stack.enter_context(exporter(CONTROLLER, *chosen, env=env)).removesuffix("/targets")

        # Host a has a deployed exporter too, as though it had been given one later.
        own = {name: str(value) for name, value in {**variables["a"], "EDGEBENCH_HOME": fleet.data_home("a")}.items()}
        port = stack.enter_context(exporter(AGENT, "--listen", "127.0.1.1:0", env=own)).split("/")[2].partition(":")[2]
        training = [sys.executable, ROOT / "tests/support/endless_training.py"]
        stack.enter_context(background(training, env=own))
        shutil.copytree(ROOT / "deploy/prometheus", folder / "prometheus")
        call(
            CONTROLLER, "targets", *chosen, "--limit", "a", "--port", port, "-o", folder / "prometheus/targets/lab.json"
        )
        hurry(folder / "prometheus", relay.split("/")[2])
        prometheus = stack.enter_context(running_prometheus(folder / "prometheus"))
        eventually(lambda: len(prometheus("count_over_time(up[1m]) > 2 and up == 1")) == 5)
        yield SimpleNamespace(prometheus=prometheus, relay=relay, fleet=fleet)


@pytest.mark.parametrize("name", dashboards.BOARDS)
def test_every_query_of_every_panel_variable_and_annotation_gives_data(lab, name):
    with contextlib.suppress(AssertionError):
        eventually(lambda: not dashboards.without_data(dashboards.BOARDS[name], lab.prometheus), 30)
    assert dashboards.without_data(dashboards.BOARDS[name], lab.prometheus) == []


def test_a_misspelt_metric_fails_that_check(lab):
    board = copy.deepcopy(dashboards.BOARDS["edgebench-fleet"])
    (target,) = next(panel for panel in board["panels"] if panel["title"] == "Hot")["targets"]
    target["expr"] = target["expr"].replace("celsius", "celcius")
    assert ("Hot", target["expr"]) in dashboards.without_data(board, lab.prometheus)


def test_discovery_gives_names_groups_and_labels_either_way(lab):
    # On a loaded machine, a scrape may time out.
    def when_five_are_up():
        found = lab.prometheus("up")
        return [one["value"][1] for one in found].count("1") >= 5 and found

    up = {(one["metric"]["job"], one["metric"].get("host")): one for one in eventually(when_five_are_up)}
    assert {key: one["value"][1] for key, one in up.items()} == {
        **{("edgebench-relayed", host): "1" for host in ("a", "b", ODD_NAME)},
        ("edgebench-relayed", "down"): "0",
        ("edgebench-deployed", "a"): "1",
        ("edgebench-store", None): "1",
    }
    for job in ("edgebench-relayed", "edgebench-deployed"):
        assert {"groups": "jetson,lab", "site": "bench"}.items() <= up[job, "a"]["metric"].items()
    options, _ = dashboards.variable_choices(dashboards.BOARDS["edgebench-fleet"], lab.prometheus, group="jetson")
    assert options == {"group": ["jetson", "lab", "laptop"], "host": ["a", ODD_NAME]}


def test_a_result_with_three_sources_shows_once(lab):
    eventually(lambda: len(lab.prometheus('edgebench_benchmark_duration_seconds{host="a", case=~".*size=128.*"}')) == 3)
    board = dashboards.BOARDS["edgebench-benchmarks"]
    _, (values,) = dashboards.variable_choices(board, lab.prometheus)
    for _, expression in dashboards.queries_of(board):
        series = [one["metric"] for one in lab.prometheus(dashboards.filled(expression, values))]
        keys = {tuple(map(one.get, ("host", "device", "case", "metric"))) for one in series}
        assert len(keys) == len(series) > 0, expression


def test_a_declared_metric_comes_from_the_device_the_relay_and_the_store(lab):
    query = 'edgebench_benchmark_metric{host="a", metric="mantissa_bits", case=~".*size=128.*"} == 23'
    eventually(lambda: len(lab.prometheus(query)) == 3)


def test_the_relay_says_why_a_host_is_down(lab):
    (down,) = eventually(lambda: lab.prometheus("edgebench_host_down_since_timestamp_seconds"))
    assert (down["metric"]["host"], "Connection refused" in down["metric"]["error"]) == ("down", True)


def test_the_relay_serves_inventory_names_only_and_what_promtool_accepts(lab):
    assert [status_of(f"{lab.relay}/hosts/{name}/metrics") for name in ("a", "down", "c", "127.0.1.1")] == [
        200,
        503,
        404,
        404,
    ]
    for path in ("metrics", "hosts/a/metrics", "hosts/b/metrics"):
        call([SERVICES / "promtool"], "check", "metrics", input=fetch(f"{lab.relay}/{path}"))


@pytest.mark.slow
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["cut", "silent"])
@pytest.mark.usefixtures("transport")
def test_a_dead_host_fails_only_its_own_scrape_and_returns_by_itself(fleet, tmp_path, fault):
    config = fleet.config(tmp_path, "Host a", wire(tmp_path), "ServerAliveInterval 1")
    with exporter(CONTROLLER, "-F", config, "-H", "a", "-H", "b") as url:
        a, b = (url.replace("targets", f"hosts/{name}/metrics") for name in "ab")
        eventually(lambda: status_of(a) == status_of(b) == 200)
        os.kill(written_pid(tmp_path / "wire"), fault)
        assert (status_of(a), status_of(b)) == (503, 200)
        eventually(lambda: status_of(a) == 200)
    eventually(lambda: not processes_at_home_in(fleet.home("a")) and not processes_at_home_in(fleet.home("b")), 20)
