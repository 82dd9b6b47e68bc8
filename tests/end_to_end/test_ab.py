"""`ab` as it is used. The work sleeps, and changes several times over, so that a loaded machine cannot blur it."""

import json
import os
import signal
import subprocess
import sys

import pytest

import edgebench
from edgebench_agent.exporter import update_results
from edgebench_agent.exporter.latest_results import read_latest
from tests.support.programs import CONTROLLER, call, eventually, is_running, private_home
from tests.support.runs import parent_of
from tests.support.versions import commit, function, snapshot, write_files

WORK = """
import fcntl, os, time

def build(device):
    return lambda: time.sleep({seconds})

def locks(device, path):
    fcntl.flock(os.open(path, os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    return build(device)

def breaks(device):
    return {breaks}

def mended(device):
    return {mended}

def waits(device, path):
    def run():
        with open(path, "a") as file:
            print(os.getpid(), file=file)
        # Until both are alive.
        time.sleep(60 if len(set(open(path))) > 1 else 0.02)
    return run
"""
OLD = WORK.format(seconds=0.002, breaks="int", mended="1 / 0")
NEW = WORK.format(seconds=0.04, breaks="os.abort", mended="int")
QPS = {"qps": {"pattern": r"(\d+) qps", "unit": "qps", "better": "higher"}}
COMMAND = {"workload": "command", "run": "sh work.sh", "files": ["work.sh"], "figures": QPS, "budget": "500ms"}


def folders(tmp_path, old_plan, new_plan=None):
    write_files(tmp_path / "old", {"plan.yaml": old_plan, "work.py": OLD})
    write_files(tmp_path / "new", {"plan.yaml": new_plan or old_plan, "work.py": NEW})
    return tmp_path / "new/plan.yaml", tmp_path / "old"


def test_a_slower_commit_is_found_over_ssh_and_kept_as_any_run_is(fleet, tmp_path):
    repository = tmp_path / "repository"
    first = commit(repository, {"plan.yaml": [COMMAND], "work.sh": "echo 200 qps"})
    commit(repository, {"work.sh": "sleep 0.06; echo 100 qps"})
    before = snapshot(repository)
    options = "--old", "HEAD~1", "-F", fleet.config(tmp_path), "-H", "a", "--threshold", "20%", "--label", "change"
    run_id = call(CONTROLLER, "ab", "plan.yaml", *options, "--detach", cwd=repository).stdout.strip()

    verdicts = json.loads(call(CONTROLLER, "attach", "--format", "json", status=3).stdout)
    (row,) = verdicts["rows"]
    assert (verdicts["run"], verdicts["threshold"], verdicts["old"]) == (run_id, 0.2, f"HEAD~1 ({first[:8]})")
    assert (row["host"], row["verdict"], row["is_regression"]) == ("a", "slower", True)
    assert 1 < row["low"] <= row["ratio"] <= row["high"]
    assert abs(row["new_seconds"] / row["old_seconds"] / row["ratio"] - 1) < 1e-9
    qps = next(one for one in row["metrics"] if one["name"] == "qps")
    assert (round(qps["old"]), round(qps["new"]), qps["verdict"]) == (200, 100, "worse")
    assert snapshot(repository) == before

    shown = call(CONTROLLER, "show", "change", "--format", "markdown").stdout
    assert "the working tree against HEAD" in shown.splitlines()[0]
    assert "1 slower" in shown
    result = edgebench.load("change")
    assert (result.ok, result.comparison.rows[0].ratio) == (False, row["ratio"])
    assert result.rows()[0]["seconds"] >= 0.06
    result.report(tmp_path / "report.html")
    assert f"HEAD~1 ({first[:8]})" in (tmp_path / "report.html").read_text()

    (tmp_path / "saved.json").write_text(json.dumps(result.as_json()))
    elsewhere = private_home(tmp_path / "elsewhere")
    call(CONTROLLER, "import", tmp_path / "saved.json", env=elsewhere)
    assert call(CONTROLLER, "show", "--format", "markdown", env=elsewhere).stdout == shown
    assert "has no result" in call(CONTROLLER, "history", status=2).stderr
    assert "is an A/B run" in call(CONTROLLER, "baseline", "set", "main", status=2).stderr


def test_sides_that_crash_or_differ_are_each_named(tmp_path):
    both = [function("breaks"), function("mended")]
    added = function(require={"seconds": "< 1ms"}, budget="30ms")
    plan, old = folders(tmp_path, [*both, function("gone", require={"seconds": "< 1s"})], [*both, added])
    result = edgebench.ab(plan, old=old)
    breaks, mended, new, gone = result.comparison.rows

    assert (breaks.verdict, breaks.is_regression) == ("missing", True)
    assert breaks.reason.startswith("it now fails on the new side, the working tree: the worker was killed by SIGABRT")
    assert (mended.verdict, mended.is_regression) == ("incomparable", False)
    assert mended.reason.startswith(f"on the old side, {old}: work.py:15: ZeroDivisionError")
    assert (new.verdict, len(new.missed_limits)) == ("added", 1)
    assert (gone.verdict, gone.is_regression, gone.is_undecided, gone.missed_limits) == ("missing", False, True, [])
    assert "The plan differs between the sides" in result.comparison.notes[0]
    update_results.main()
    assert (len(read_latest()[0]), read_latest()[1]) == (1, [])


def test_sides_that_do_not_fit_together_take_turns_as_whole_processes(tmp_path, monkeypatch):
    write_files(tmp_path / "root", {"proc/meminfo": "MemTotal: 4000000 kB\nMemAvailable: 20000 kB\n"})
    monkeypatch.setenv("EDGEBENCH_SYSROOT", str(tmp_path / "root"))
    plan, old = folders(tmp_path, [function("locks", args={"path": f"{tmp_path}/lock"}, budget="30ms")])
    (row,) = edgebench.ab(plan, old=old).comparison.rows
    assert row.verdict == "slower"
    assert "whole processes took turns, because together they need about" in row.reason


def test_environments_that_cannot_run_side_by_side_are_compared_too(tmp_path):
    for name, seconds in (("fast", 0.002), ("slow", 0.04)):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / name], check=True)
        (packages,) = (tmp_path / name).glob("lib/*/site-packages")
        (packages / "library.py").write_text(f"SECONDS = {seconds}")
    source = WORK.format(seconds="SECONDS", breaks=0, mended=0)
    source += "import shutil, sys\nfrom library import SECONDS\nassert shutil.which('python') == sys.executable"
    entry = function("locks", args={"path": f"{tmp_path}/lock"}, budget="30ms")
    plan = write_files(tmp_path, {"plan.yaml": [entry], "work.py": source}) / "plan.yaml"

    result = edgebench.ab(plan, old_python=tmp_path / "slow", new_python=tmp_path / "fast/bin/python")
    (row,) = result.comparison.rows
    assert (row.verdict, result.comparison.old) == ("faster", f"the working tree with {tmp_path}/slow")
    assert "whole processes took turns, because beside the other" in row.reason
    (failed,) = edgebench.ab(plan, old_python=tmp_path / "none").rows()
    assert failed["reason"].startswith(f"--old-python: {tmp_path}/none is not on this host")


def held_pair(tmp_path, *options):
    """Both workers' ids, once one is suspended and the other at work."""
    plan, old = folders(tmp_path, [function("waits", args={"path": f"{tmp_path}/pids"})])
    call(CONTROLLER, "ab", plan, "--old", old, "--detach", *options)
    eventually(lambda: (tmp_path / "pids").exists() and len(set((tmp_path / "pids").read_text().split())) == 2)
    return list(map(int, dict.fromkeys((tmp_path / "pids").read_text().split())))


def test_a_cancelled_run_gives_no_verdict_and_leaves_no_process(tmp_path):
    workers = held_pair(tmp_path, "--strict")
    verdicts = json.loads(call(CONTROLLER, "cancel", "--format", "json").stdout)
    assert [(row["verdict"], row["ratio"]) for row in verdicts["rows"]] == [("missing", None)]
    assert (verdicts["is_strict"], verdicts["hosts"][0]["problem"]) == (True, "cancelled")
    assert not any(map(is_running, workers))


def test_the_waiting_side_is_suspended_and_still_ends_with_its_supervisor(tmp_path):
    workers = held_pair(tmp_path)
    assert subprocess.check_output(["ps", "-o", "stat=", "-p", str(workers[0])], text=True).startswith("T")
    os.kill(parent_of(workers[0]), signal.SIGKILL)
    eventually(lambda: not any(map(is_running, workers)), 20)


@pytest.mark.gpu
def test_a_tenth_more_work_on_a_gpu_is_found(tmp_path):
    source = "import torch\ndef build(device):\n    x = torch.ones(2048, 2048, device=device)\n"
    for side, count in (("old", 10), ("new", 11)):
        write_files(tmp_path / side, {"work.py": f"{source}    return lambda: [x @ x for _ in range({count})]"})
    write_files(tmp_path / "new", {"plan.yaml": [function(torch=True, device="cuda")]})
    (row,) = edgebench.ab(tmp_path / "new/plan.yaml", old=tmp_path / "old").comparison.rows
    assert (row.verdict, row.ratio) == ("slower", pytest.approx(1.1, rel=0.03))
