import contextlib
import json
import sqlite3
from pathlib import Path

from tests.support.programs import CONTROLLER, call


def make_store(home, script):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "store.sqlite")) as connection:
        connection.executescript(script)
    return home / "store.sqlite"


def test_a_store_of_format_1_opens_whole(home):
    make_store(home, Path(__file__).with_name("store_format_1.sql").read_text())
    (listed,) = json.loads(call(CONTROLLER, "runs", "--format", "json").stdout)
    assert (listed["label"], listed["hosts"], listed["cases"]) == ("first", 1, 1)
    (host,) = json.loads(call(CONTROLLER, "show", "first", "--format", "json").stdout)["hosts"]
    (case,) = host["cases"]
    assert (host["status"], case["id"], len(case["samples"])) == ("ok", "command[run=sleep 0.05]", 3)
    assert 0.05 < case["seconds"]["median"] < 0.06


def test_a_store_of_format_3_opens_whole_and_its_cache_is_made_anew(home):
    make_store(home, Path(__file__).with_name("store_format_3.sql").read_text())
    assert [one["run"] for one in json.loads(call(CONTROLLER, "runs", "--format", "json").stdout)] == [
        "waiting",
        "tracked",
        "first",
    ]
    (row,) = json.loads(call(CONTROLLER, "compare", "main", "first", "--format", "json").stdout)["rows"]
    assert (row["case"], row["verdict"]) == ("matmul[dtype=fp32,size=4096]", "same")
    points = json.loads(call(CONTROLLER, "history", "matmul", "--format", "json").stdout)["rows"]
    assert [one["name"] for one in points[0]["metrics"]] == ["mantissa_bits"]
    assert "The loss is improving" in call(CONTROLLER, "show", "tracked").stdout
    assert "command[run=true]" in call(CONTROLLER, "attach", "waiting", "--format", "csv").stdout


def test_a_newer_store_is_refused_untouched(home):
    path = make_store(home, "CREATE TABLE later (x); PRAGMA user_version = 99;")
    before = path.read_bytes()
    assert "Upgrade edgebench" in call(CONTROLLER, "runs", status=1).stderr
    assert path.read_bytes() == before


def test_a_file_that_is_no_store_is_explained_and_kept(home):
    home.mkdir()
    (home / "store.sqlite").write_text("notes " * 100)
    assert "store.sqlite: file is not a database" in call(CONTROLLER, "runs", status=1).stderr
    assert (home / "store.sqlite").read_text() == "notes " * 100
