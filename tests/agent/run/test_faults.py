"""A case that goes wrong fails alone, with the reason."""

import signal

import pytest

from tests.support.programs import (
    AGENT,
    background,
    eventually,
    is_running,
    only,
    private_home,
    run_plan,
    write_plan,
    written_pid,
)

FAULTS = """
import ctypes, os, sys, time, torch

def raises(device):
    def run():
        raise ValueError("bad shape")
    return run

def out_of_memory(device):
    return lambda: torch.empty(2**55, dtype=torch.uint8)

def segfaults(device):
    return lambda: ctypes.string_at(0)

def exits(device):
    sys.exit(3)
"""


@pytest.fixture(scope="module")
def faulty_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "faults.py").write_text(FAULTS)
    plan = f"""
        defaults: {{budget: 30ms, device: cpu}}
        benchmarks:
          - {{workload: command, name: before, run: "true"}}
          - {{workload: command, name: status, run: "echo no model >&2; exit 7"}}
          - {{workload: command, name: killed, run: "kill -9 $PPID"}}
          - {{workload: command, name: hangs, timeout: 1s, run: "sleep 600 & echo $! > {folder}/child; wait"}}
          - {{workload: command, name: later, run: "echo >> {folder}/n; sleep 0.02; test $(wc -l < {folder}/n) -lt 3"}}
          - {{workload: command, name: after, run: "true"}}
          - {{workload: python, file: faults.py, function: [raises, out_of_memory, segfaults, exits]}}
          - {{workload: matmul, size: 16, device: [cpu, "cuda:99"]}}
    """
    return folder, run_plan(folder, plan, status=1, env=private_home(folder))


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ({"name": "status"}, "the command exited with status 7: no model"),
        ({"name": "killed"}, "the worker was killed by SIGKILL, as when the system runs out of memory."),
        ({"name": "hangs"}, "it passed its timeout of 1.00 s"),
        ({"function": "raises"}, "faults.py:6: ValueError: bad shape"),
        ({"function": "out_of_memory"}, "faults.py:10: out of memory."),
        ({"function": "segfaults"}, "the worker was killed by SIGSEGV"),
        ({"function": "exits"}, "faults.py:16: SystemExit: 3"),
    ],
)
def test_the_case_fails_with_the_reason(faulty_run, case, reason):
    found = only(faulty_run[1]["cases"], **case)
    assert found["status"] == "failed"
    assert found["reason"].startswith(reason)


def test_the_rest_go_on(faulty_run):
    host = faulty_run[1]
    assert host["status"] == "ok"
    for case in ({"name": "before"}, {"name": "after"}, {"workload": "matmul", "device": "cpu"}):
        assert len(only(host["cases"], status="ok", **case)["samples"]) >= 3
    assert "this host has no cuda:99" in only(host["cases"], status="skipped")["reason"]


def test_a_case_that_fails_late_keeps_its_rounds(faulty_run):
    assert len(only(faulty_run[1]["cases"], name="later", status="failed")["samples"]) == 1


def test_a_timeout_ends_all_that_the_case_started(faulty_run):
    assert not is_running(written_pid(faulty_run[0] / "child"))


def test_a_slow_case_stops_short_of_its_timeout(tmp_path):
    (case,) = run_plan(tmp_path, "benchmarks: [{workload: command, run: sleep 1, timeout: 3.3s}]")["cases"]
    assert (case["status"], case["details"]["stop"]) == ("ok", "timeout")


def test_a_killed_supervisor_leaves_no_worker_and_no_lock(tmp_path):
    plan = write_plan(tmp_path, f"benchmarks: [{{workload: command, run: 'echo $$ > {tmp_path}/pid; exec sleep 600'}}]")
    with background(AGENT, "run", plan) as supervisor:
        child = written_pid(tmp_path / "pid")
        supervisor.send_signal(signal.SIGKILL)
        eventually(lambda: not is_running(child))
    assert run_plan(tmp_path, "benchmarks: [{workload: command, run: 'true', budget: 30ms}]")["status"] == "ok"
