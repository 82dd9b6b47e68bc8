import json
import re
import subprocess

from edgebench.store.traces import STRETCHES, thin_traces
from edgebench_agent.results.fold import Fold
from tests.controller.analysis.test_compare import store_run
from tests.support.browser import opened
from tests.support.programs import CONTROLLER, call, write_plan
from tests.support.synthetic_fleet import orin

HOSTILE = "</script><b>x"


def commit(folder, subject):
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost"
    call(["git"], *identity, "commit", "--allow-empty", "--no-gpg-sign", "-m", subject, cwd=folder)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()


def test_a_fleets_report_draws_everything_offline_and_names_stay_text(tmp_path):
    call(["git"], "init", tmp_path)
    names = ["orin-1", "orin-2", HOSTILE]
    store_run(tmp_path, "old", *(orin(name, seed=1) for name in names), commit=commit(tmp_path, "First"))
    hosts = [orin(name, 0.7 if name == HOSTILE else 1) for name in names]
    store_run(tmp_path, "new", *hosts, day=2, commit=commit(tmp_path, "Use <i>less</i> power"))
    call(CONTROLLER, "baseline", "set", "main", "old")
    call(CONTROLLER, "report", cwd=tmp_path)
    with opened(tmp_path / "report.html", width=390, color_scheme="dark") as (page, trouble):
        page.locator(".host > summary", has_text=HOSTILE).click()
        page.wait_for_selector("details[open] [data-drawer=telemetry] .scatterlayer path")
        drawn = page.eval_on_selector_all(
            "figure:has(.main-svg .trace path)", "all => all.map(one => one.dataset.drawer)"
        )
        assert drawn == ["fleet", "groupedBars", "roofline", "groupedBars", "convergence", "telemetry"]
        assert HOSTILE in [text.strip() for text in page.locator("[data-drawer=fleet] .ytick").all_text_contents()]
        assert page.locator("b, i").count() == 0
        page.get_by_label("Measure").select_option("Work per joule, whole module")
        assert "FLOP/J" in page.locator("[data-drawer=fleet] .bartext").first.text_content()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        backgrounds = [page.evaluate("getComputedStyle(document.body).backgroundColor")]
        page.click("#theme")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") not in backgrounds
        assert page.pdf().startswith(b"%PDF")
        text = " ".join(page.inner_text("main").split())
        assert trouble == []
    for said in (
        *("Best speed-up 40", "Peak throughput 3", "100 epochs 5", "Precision audit", "Use <i>less</i> power"),
        *(
            f"{HOSTILE} takes 1.4",
            "the clock alone explains it",
            "Orin has no fp8.",
            "Activation",
            "Thermally throttled",
        ),
        *(f"{title} optimized At" for title in ("Small batches", "Medium batches", "Large batches", "training loop")),
    ):
        assert said in text


def test_a_section_with_no_data_is_left_out_and_failures_are_plain(tmp_path):
    plan = write_plan(tmp_path, "benchmarks: [{workload: command, run: ['true', 'exit 7'], budget: 30ms}]")
    inventory = write_plan(
        tmp_path, "hosts: {desk: {local: true}, gone: {local: true, python: /none}}", "inventory.yaml"
    )
    call(CONTROLLER, "run", plan, "-i", inventory, "--report", tmp_path / "report.html", status=1)
    page = (tmp_path / "report.html").read_text().partition("</main>")[0]
    assert re.findall(r"<h[23]>(.*?)</h", page) == [
        *["Key insights"] * ("Key insights" in page),
        *("Failed and skipped", "desk", "Commands", "Telemetry", "Findings and remarks", "gone"),
    ]
    assert "1 host not ok, 1 failed case" in page
    assert ("exited with status 7" in page, "/none is not there" in page, "Peak throughput" in page) == (
        True,
        True,
        False,
    )

    (tmp_path / "result.json").write_text(call(CONTROLLER, "show", "--format", "json").stdout)
    call(CONTROLLER, "report", tmp_path / "result.json", "-o", tmp_path / "report.html")
    assert "<h3>Telemetry" not in (tmp_path / "report.html").read_text()


def test_thinning_keeps_a_spike_of_one_sample():
    fold = Fold()
    fold.add_lines("".join(json.dumps(record) + "\n" for record in orin("a", round_seconds=3).records()).encode())
    (power,) = [trace for trace in thin_traces(fold).series if trace.name == "module_power_watts"]
    assert len(fold.timeline.series[0].values) > 10_000
    assert (power.values.count(99), len(power.values) <= 2 * STRETCHES + 2) == (1, True)
