import csv
import io
import json
import signal
import sys
import threading

import pandas
import pytest

import edgebench
from edgebench.store.importing import import_file
from edgebench.store.store import open_store
from tests.support.journals import GPU_HEAT, GPU_POWER, SM_CLOCK, SyntheticRun
from tests.support.programs import CONTROLLER, ROOT, background, call, write_plan, written_pid
from tests.support.runs import TRIVIAL, held_plan

LEVELS = """
    benchmarks:
      - {workload: command, run: 'echo rate $LEVEL', env: {LEVEL: [1, 9]}, figures: {rate: 'rate (\\d)'}, budget: 30ms}
"""


def stored(folder, run_id, seconds=0.01):
    """A synthetic Orin's run, with a metric and an axis that are both called bytes."""
    run = SyntheticRun(hostname="orin")
    readings = {SM_CLOCK: 1.3e9, GPU_POWER: 21.5, GPU_HEAT: 60}
    run.steady(run.case("memory", metrics={"bytes": 2048}, direction="device", bytes=1024), seconds, readings)
    with open_store() as store:
        import_file(store, run.write(folder / "journal.jsonl", run_id, commit="c0ffee"))
    return edgebench.load(run_id)


def test_a_run_is_silent_and_its_rows_fill_a_data_frame(tmp_path, capfd):
    heard = []
    options = {"label": "before", "report": tmp_path / "report.html", "progress": lambda *news: heard.append(news)}
    result = edgebench.run(write_plan(tmp_path, LEVELS), **options)
    assert capfd.readouterr() == ("", "")
    assert (result.ok, result.label, result.comparison) == (True, "before", None)
    assert (heard[-1][0], heard[-1][1].stage, heard[-1][1].cases_done) == ("local", "ok", 2)
    assert result.id in (tmp_path / "report.html").read_text()

    table = pandas.DataFrame(result.rows())
    assert table[["env.LEVEL", "figures.rate"]].to_numpy().tolist() == [["1", 1], ["9", 9]]
    assert (set(table["run"]), set(table["params.run"])) == ({result.id}, {"echo rate $LEVEL"})
    assert table["seconds"].dtype == float

    (tmp_path / "result.json").write_text(call(CONTROLLER, "show", "--format", "json").stdout)
    assert json.loads((tmp_path / "result.json").read_text()) == result.as_json()
    for reference in (result.id, "before", "latest", tmp_path / "result.json"):
        assert edgebench.load(reference).rows() == result.rows()
    assert edgebench.load(tmp_path / "result.json").telemetry() == []


def test_rows_and_csv_agree_and_hold_the_conditions(tmp_path):
    result = stored(tmp_path, "one")
    (row,) = result.rows()
    wanted = {"bytes": 2048, "params.bytes": 1024, "direction": "device", "commit": "c0ffee", "label": None}
    assert row.items() >= {**wanted, "clock_hertz": 1.3e9, "power_watts": 21.5, "temperature_celsius": 60}.items()
    (line,) = csv.DictReader(io.StringIO(call(CONTROLLER, "show", "--format", "csv").stdout))
    assert list(line.items()) == [(name, "" if value is None else str(value)) for name, value in row.items()]

    samples = pandas.DataFrame(result.telemetry())
    assert set(samples[samples["labels.domain"] == "sm"]["value"]) == {1.3e9}
    assert set(samples["name"]) == {"gpu_clock_hertz", "gpu_power_watts", "temperature_celsius"}

    result.as_json()["hosts"][0]["cases"][0]["metrics"].clear()
    assert result.rows() == [row]


def test_compare_takes_results_and_names(tmp_path):
    old, new = stored(tmp_path, "old"), stored(tmp_path, "new", 0.02)
    comparison = edgebench.compare("old")
    assert comparison == edgebench.compare(old, new)
    assert (comparison.old, comparison.new, comparison.exit_status) == ("run old", "run new", 3)
    table = pandas.DataFrame(comparison.rows)
    assert table[["host", "verdict", "ratio"]].to_numpy().tolist() == [["orin", "slower", pytest.approx(2)]]
    assert not edgebench.compare(old, stored(tmp_path, "near", 0.012), threshold=0.5).rows[0].is_regression
    new.report(tmp_path / "report.html", baseline=old)
    assert "Against run old" in (tmp_path / "report.html").read_text()


def test_the_gate_fails_a_case_that_now_fails(tmp_path):
    plan = write_plan(tmp_path, f"benchmarks: [{{workload: command, run: 'test ! -e {tmp_path}/x', budget: 30ms}}]")
    before = edgebench.run(plan)
    (tmp_path / "x").touch()
    after = edgebench.run(plan, baseline=before)
    (row,) = after.comparison.rows
    assert (after.ok, row.is_regression, after.rows()[0]["status"]) == (False, True, "failed")
    assert "measured twice" in row.reason


def test_a_callback_that_raises_costs_no_result(tmp_path):
    def broken(host, progress):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        edgebench.run(write_plan(tmp_path, TRIVIAL), progress=broken)
    assert edgebench.load().ok


def test_it_runs_outside_the_main_thread(tmp_path):
    thread = threading.Thread(target=edgebench.run, args=[write_plan(tmp_path, TRIVIAL)])
    thread.start()
    thread.join()
    assert edgebench.load().ok


def test_ctrl_c_cancels_the_run_and_ends_the_script(tmp_path):
    script = "import edgebench, signal, sys; signal.signal(2, signal.default_int_handler); edgebench.run(sys.argv[1])"
    with background([sys.executable, "-c", script], held_plan(tmp_path)) as process:
        try:
            written_pid(tmp_path / "worker")
            process.send_signal(signal.SIGINT)
            assert process.stderr.read().endswith("KeyboardInterrupt\n")
        finally:
            (tmp_path / "go").touch()
    assert [row["status"] for row in edgebench.load().rows()][:2] == ["cancelled", "ok"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"plan": "quik"}, "Did you mean 'quick'"),
        ({"plan": {"benchmarks": []}}, "plan: .* Give a string or a path"),
        ({"plan": "a\0"}, "plan: this holds a NUL"),
        ({"hosts": []}, "hosts: .* at least one"),
        ({"hosts": [7]}, "hosts: 7 will not do"),
        ({"hosts": "two words"}, "is not a host"),
        ({"hosts": "two words", "inventory": "."}, "do not go together"),
        ({"inventory": "absent.yaml"}, "inventory: there is no file absent.yaml"),
        ({"ssh_config": "x" * 300}, "File name too long"),
        ({"limit": "other"}, "matches no host"),
        ({"label": " "}, "label: this is blank"),
        ({"python": 3.8}, "python: 3.8 will not do"),
        ({"baseline": 5}, "baseline: 5 will not do"),
        ({"threshold": 5}, "like 0.05 for 5%"),
        ({"threshold": float("nan")}, "threshold: nan"),
        ({"report": "absent/report.html"}, "there is no folder absent"),
        ({"report": "."}, "is a folder"),
        ({"accept_new": "no"}, "True or False"),
        ({"parallel": 1.5}, "a whole number"),
        ({"reconnect_seconds": "5m"}, "seconds above 0"),
        ({"progress": True}, "a function"),
    ],
)
def test_a_mistake_raises_error_before_anything_runs(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(edgebench.Error, match=message):
        edgebench.run(**{"plan": write_plan(tmp_path, TRIVIAL), **arguments})
    with open_store() as store:
        assert store.summaries() == []


def test_mistakes_in_reading_raise_error(tmp_path, monkeypatch):
    result = stored(tmp_path, "one")
    for mistake, message in [
        (lambda: edgebench.load(None), "run: None will not do"),
        (lambda: edgebench.load(write_plan(tmp_path, TRIVIAL)), "not a result in JSON"),
        (lambda: edgebench.compare(result, "absent"), "no run has the id or label"),
        (lambda: edgebench.compare(result, old_host="orim"), "Did you mean 'orin'"),
    ]:
        with pytest.raises(edgebench.Error, match=message):
            mistake()
    for home, message in ((tmp_path / "another", "holds no runs"), (tmp_path / "plan.yaml/home", "Not a directory")):
        monkeypatch.setenv("EDGEBENCH_HOME", str(home))
        for use in (edgebench.load, result.telemetry, lambda: result.report(tmp_path / "report.html")):
            with pytest.raises(edgebench.Error, match=message):
                use()


def test_the_manual_names_the_whole_surface():
    manual = (ROOT / "docs/python.md").read_text()
    public = [*edgebench.__all__, *(name for name in vars(edgebench.Result) if not name.startswith("_"))]
    assert [name for name in public if f"`{name}" not in manual and f"`edgebench.{name}" not in manual] == []
    assert all(getattr(edgebench, name) and name in dir(edgebench) for name in edgebench.__all__)
    assert not hasattr(edgebench, "Side")


@pytest.mark.parametrize("command", [["--help"], ["runs"], ["compare", "one"], ["run", "plan.yaml"]], ids=" ".join)
def test_a_command_imports_no_heavy_package_that_it_does_not_use(command, tmp_path):
    stored(tmp_path, "one")
    write_plan(tmp_path, TRIVIAL)
    said = call([sys.executable, "-X", "importtime", "-m", "edgebench"], *command, cwd=tmp_path).stderr
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "click" in imported
    assert not imported & {"paramiko", "jinja2", "rich", "plotly", "edgebench.api.public"}
