"""The report in real Chromium, on a desktop and on a phone."""

import pytest

from tests.controller.report.pages import latest_page
from tests.support import troubled
from tests.support.browser import chromium, watched_page
from tests.support.programs import eventually
from tests.support.synthetic_fleet import orin

HOSTILE = "</script><b>x"
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 660}
FIRST_SCREEN = """() => {
  const top = document.querySelector("#status") ?? document.body, seen = [];
  const walker = document.createTreeWalker(top, NodeFilter.SHOW_TEXT);
  for (const range = new Range(); walker.nextNode(); ) {
    range.selectNode(walker.currentNode);
    const isShown = walker.currentNode.parentElement.checkVisibility();
    if (isShown && range.getBoundingClientRect().bottom <= innerHeight) seen.push(walker.currentNode.data);
  }
  return seen.join(" ").replace(/\\s+/g, " ");
}"""
IS_GREEN = """() => {
  const [red, green] = getComputedStyle(document.querySelector("#status h2")).color.match(/\\d+/g).map(Number);
  return green > red;
}"""
TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll(".scroll")]
  .filter(one => one.checkVisibility() && one.scrollWidth > one.clientWidth).map(one => one.innerText.slice(0, 80))"""
DEAD_LINKS = "() => [...document.links].map(one => one.hash.slice(1)).filter(id => !document.getElementById(id))"


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield watched_page(browser)


@pytest.fixture
def show(tab, tmp_path, monkeypatch):
    page, trouble = tab
    monkeypatch.chdir(tmp_path)

    def open_latest(markup=None):
        (tmp_path / "report.html").write_text(markup or latest_page())
        page.set_viewport_size(DESKTOP)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    trouble.clear()
    yield open_latest
    assert trouble == []


def check_first_screen(page, *said, is_green=False):
    check_in_view(page, *said)
    assert (page.evaluate(IS_GREEN), page.evaluate(DEAD_LINKS)) == (is_green, [])


def check_in_view(page, *said):
    """It leaves the page at a phone's width."""
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        wait_until_it_fits(page)
        seen = page.evaluate(FIRST_SCREEN)
        assert [words for words in said if words not in seen] == [], seen


def wait_until_it_fits(page):
    # wait_for_function tries again with eval, which the report's security policy forbids.
    eventually(lambda: page.evaluate("innerWidth") == page.viewport_size["width"] and not page.evaluate(TOO_WIDE))


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def plotted(page, selector):
    return page.eval_on_selector(f"{selector} .plot", "plot => plot.data.map(({name, y}) => [name, y])")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "said"),
    [
        (troubled.healthy, ["Nothing needs attention", "5 cases on orin-1, compared with baseline main"]),
        (troubled.worse_figure, ["1 regression", "engine", "qps 2,000 → 1,000"]),
        (troubled.failure, ["5 failed cases", "CUDA is out of memory"]),
        (troubled.missed_limit, ["1 missed limit", "qps is 1,234,568 qps"]),
        (troubled.missing, ["3 missing cases", "engine", "matmul fp32 4096", "pinn step 200 optimized"]),
        (troubled.inconclusive, ["5 inconclusive cases", "ratio 0.96 to 1.5", "too large to tell"]),
        (troubled.alerts, ["2 alerts", "NaN", "its target is 0.2"]),
        (troubled.cleared_alert, ["1 alert that cleared", "into the run", "The loss has risen to 50"]),
        (troubled.inaccurate_model, ["2 inaccurate models", "tensorrt int8", "23.0% off"]),
        (troubled.slower_language_model, ["4 regressions", "orin-2", "llm 128+128"]),
        (troubled.starved_gpu, ["1 bottleneck", "Input bound"]),
        (troubled.worse_version, ["1 regression", "qps 200 → 100"]),
    ],
)
def test_trouble_is_named_on_the_first_screen(show, tmp_path, make, said):
    make(tmp_path)
    page = show()
    check_first_screen(page, *said, is_green=make is troubled.healthy)
    assert (texts(page, ".states") == ["ok"]) == (make is troubled.healthy)


@pytest.mark.slow
def test_each_regression_has_its_values_its_course_and_its_commit(show, tmp_path):
    stepped = troubled.regression(tmp_path)[4][:8]
    page = show()
    check_first_screen(page, "3 regressions", "batch=256", "matmul fp32 4096", "pinn step 200", f"stepped at {stepped}")
    slower = page.locator(".change", has_text="slower")
    assert (slower.count(), slower.locator(".course path").count()) == (3, 3)
    assert texts(page, ".commits li:has(span)") == [f"{stepped} Use <i>less</i> power 3 cases regressed here"]
    assert texts(page, ".host h3")[:3] == ["Your programs", "Your functions", "Matrix products"]
    assert texts(page, "tr.shared") == ["model.py:build activation=relu normalisation=layernorm width=256"]
    assert texts(page, "tr.own .name") == ["batch=1", "batch=256"]
    verdicts = page.locator("td.verdict", has_text="slower").all()
    assert [(box := one.bounding_box())["x"] + box["width"] <= 390 for one in verdicts] == [True] * 3

    page.locator(".change", has_text="matmul").locator(".course").press("Enter")
    assert texts(page, "#history .chosen") == ["orin-1 · matmul fp32 4096 · time"]
    assert plotted(page, "#history")[0][1] == pytest.approx([37] * 4 + [74] * 4, 0.02)
    assert page.locator("#history .annotation-text").text_content() == stepped
    page.locator("#history").get_by_label("Case").select_option("engine")
    page.get_by_label("Metric").select_option("qps")
    assert plotted(page, "#history")[0][1] == [2000] * 8


@pytest.mark.slow
def test_an_outlier_is_marked_everywhere_and_its_link_opens_it(show, tmp_path):
    troubled.outlier(tmp_path)
    page = show()
    check_first_screen(page, "1 outlier", troubled.RACK[6])
    assert texts(page, ".states") == ["ok"] * 6 + ["outlier"] + ["ok"] * 5
    names = texts(page, ".bars a")
    assert (sorted(names), names[-1]) == ([f"…{number:02}" for number in range(1, 13)], "…07")
    assert "hosts named jetson-orin-lab-rack2-…" in page.inner_text("[data-drawer=fleet] .chosen")
    page.locator("#status").get_by_text(troubled.RACK[6]).press("Enter")
    assert texts(page, ".host[open] h2") == [troubled.RACK[6]]
    assert page.evaluate("[document.activeElement.id, document.activeElement.getBoundingClientRect().top < 50]") == [
        "host-6",
        True,
    ]
    assert sum("slower" in text for text in texts(page, ".host[open] td.verdict")) == 3


@pytest.mark.slow
def test_a_sustained_case_is_seen_to_settle_and_the_theme_is_remembered(show, tmp_path):
    troubled.throttling(tmp_path)
    page = show()
    check_first_screen(page, "1 throttled case", "Heat held the clocks down")
    lines = dict(plotted(page, "section:has(> h3:text('Under sustained load'))"))
    assert [end for name in ("rate", "GPU 0 clock", "gpu0 heat") for end in (lines[name][0], lines[name][-1])] == (
        pytest.approx([3.7, 3.7 * 0.48, 1300, 624, 55, 97], 0.01)
    )
    assert texts(page, ".bands li")[0].startswith("matmul fp32 4096 for 60 s")
    page.locator("#theme").press("Enter")
    page.reload()
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"
    page.evaluate("localStorage.clear()")


def test_a_fleets_report_draws_everything_offline_and_names_stay_text(show, tmp_path):
    names = ["orin-1", "orin-2", HOSTILE]
    troubled.store(tmp_path, [orin(HOSTILE, seed=1)], [orin(name, 0.7 if name == HOSTILE else 1) for name in names])
    page = show()
    check_first_screen(page, "54 regressions", "1 outlier", "throttled cases", HOSTILE)
    page.locator("#kind-1 .place a").nth(1).click()
    assert page.evaluate("document.activeElement.matches('.host[open] tr:target')")
    wait_until_it_fits(page)
    drawn = page.eval_on_selector_all("figure:has(.trace path, .bar)", "all => all.map(one => one.dataset.drawer)")
    assert drawn == ["history", "fleet", "groupedBars", "roofline", "groupedBars", "convergence", "telemetry"]
    assert (HOSTILE in texts(page, ".bars a"), page.locator("b, i").count()) == (True, 0)
    page.get_by_label("Measure").select_option("work per joule, whole module")
    assert "FLOP/J" in page.inner_text(".bars")
    assert page.pdf(page_ranges="1").startswith(b"%PDF")
    text = texts(page, "main")[0]
    for said in (
        *("Best speed-up 40", "Peak throughput 3", "100 epochs 5", "Precision audit", "It takes 1.4"),
        *("the clock alone explains it", "Orin has no fp8.", "Activation"),
        *(f"{title} optimized At" for title in ("Small batches", "Medium batches", "Large batches", "training loop")),
    ):
        assert said in text


def test_a_trackers_page_leads_with_its_alerts_and_fits_a_phone(show):
    page = show(troubled.troubled_training(f"{HOSTILE}-finetune_on_warehouse_camera_frames_v2").to_html())
    check_in_view(page, HOSTILE, "GPU memory grew from 2.", "Steps have slowed by", "now cleared: The loss has risen")
    assert (len(texts(page, "li .bad")), len(texts(page, "li .warn")), page.locator("b").count()) == (2, 1, 0)
    assert texts(page, ".block:has(> figure .y) > h4") == ["Loss", "Step time", "Throughput", "GPU memory"]
    assert texts(page, ".mark")[0] == "divergence"
    assert page.get_by_role("columnheader", name="throughput").is_visible()
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"
    page.emulate_media(color_scheme="light")


@pytest.mark.slow
def test_only_a_mouse_is_told_to_drag(show, tmp_path):
    troubled.throttling(tmp_path)
    page = show()
    phone, _ = watched_page(page.context.browser, 390, has_touch=True, is_mobile=True)
    phone.goto(page.url)
    assert ["Drag to zoom" in one.inner_text("main") for one in (page, phone)] == [True, False]
    phone.close()
