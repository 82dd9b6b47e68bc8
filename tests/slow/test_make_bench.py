"""The README's first command, from a fresh clone that installs itself."""

import json
import os

from tests.support.programs import call
from tests.support.repository import commit_working_tree
from tests.support.sshd import BIN, running_fleet


def test_make_bench_in_a_fresh_clone_runs_here_and_over_ssh(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    # What `make test-slow` was given must not reach the inner make.
    for name in ("MAKEFLAGS", "MAKELEVEL", "ARGS", "PLAN", "HOSTS", "INVENTORY", "REPORT"):
        monkeypatch.delenv(name, raising=False)
    for name in ("origin", "fleet"):
        (tmp_path / name).mkdir()
    clone = tmp_path / "clone"
    call(["git"], "clone", "--quiet", commit_working_tree(tmp_path / "origin"), clone)

    with running_fleet(tmp_path / "fleet") as fleet:
        # As on a user's machine: a Python that has torch, and nothing of edgebench.
        make = ["make", "bench", f"PYTHON={fleet.folder}/python/bin/python"]
        here = call(make, cwd=clone)
        assert "Setting up .venv" in here.stderr
        assert "FLOP/s" in here.stdout
        assert_quick_ran(clone, ["local"], clone / ".venv")

        there = call(make, "HOSTS=a b", f"ARGS=-F {fleet.config(tmp_path)}", cwd=clone)
        assert "Setting up .venv" not in there.stderr
        assert_quick_ran(clone, ["a", "b"], fleet.folder)
    assert call(["git"], "status", "--porcelain", cwd=clone).stdout == ""


def assert_quick_ran(clone, names, python_folder):
    result = json.loads(call([clone / ".venv/bin/edgebench"], "show", "--format", "json").stdout)
    assert [host["name"] for host in result["hosts"]] == names
    for host in result["hosts"]:
        assert host["system"]["python_path"].startswith(str(python_folder))
        assert {"matmul", "pinn"} <= {case["workload"] for case in host["cases"] if case["status"] == "ok"}
    assert result["run"] in (clone / "report.html").read_text()
