import json
import shutil

import pytest

from tests.support.programs import AGENT, CONTROLLER, call, write_plan


def shown():
    return json.loads(call(CONTROLLER, "show", "--format", "json").stdout)


def test_a_profile_is_imported_once_and_a_cut_copy_is_completed(tmp_path, home):
    printed = json.loads(call(AGENT, "profile", "--label", "mine", "--format", "json", "--", "sleep", "0.1").stdout)
    (journal,) = home.glob("runs/*/journal.jsonl")
    (tmp_path / "cut").write_bytes(journal.read_bytes()[:-20])
    call(CONTROLLER, "import", tmp_path / "cut")
    assert shown()["hosts"][0]["status"] == "lost"
    said = call(CONTROLLER, "import", journal, journal.parent, tmp_path / "cut").stderr
    assert (said.count("imported as"), said.count("already stored")) == (1, 2)
    assert shown() == printed


def test_a_journal_that_the_controller_followed_is_not_added_under_the_devices_own_name(tmp_path, home):
    call(CONTROLLER, "run", write_plan(tmp_path, "benchmarks: [{workload: command, run: 'true', budget: 30ms}]"))
    call(CONTROLLER, "import", shutil.copy(next(home.glob("runs/*/journal.jsonl")), tmp_path))
    assert [host["name"] for host in shown()["hosts"]] == ["local"]


@pytest.mark.parametrize("content", ["", "hello\n", "[1]\n", '{"format": 1, "run": "x", "hosts": []}\n'])
def test_anything_else_is_refused(tmp_path, content):
    (tmp_path / "file").write_text(content)
    assert "Save one with --format json" in call(CONTROLLER, "import", tmp_path / "file", status=2).stderr
    assert json.loads(call(CONTROLLER, "runs", "--format", "json").stdout) == []
