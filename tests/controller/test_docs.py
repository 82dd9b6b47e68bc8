import re
from pathlib import Path

import pytest

from edgebench_agent.plan.load import load_plan, parse_plan
from edgebench_agent.sensors.names import DESCRIPTIONS
from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_plan_in_the_docs_and_examples_is_valid():
    blocks = [block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    plans = [parse_plan(block.encode(), ROOT / "examples/doc.yaml") for block in blocks if "benchmarks:" in block]
    plans += [load_plan(str(path)) for path in ROOT.glob("examples/*.yaml")]
    assert len(plans) >= 6
    assert all(plan.cases for plan in plans)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / target if target else page).read_text()
        headings = [title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)]
        assert not heading or heading in headings


def test_every_metric_and_finding_is_documented():
    monitoring, method = (Path(ROOT, "docs", name).read_text() for name in ("monitoring.md", "method.md"))
    assert [name for name in DESCRIPTIONS if f"`{name}" not in monitoring] == []
    rules = "".join(file.read_text() for file in ROOT.glob("agent/edgebench_agent/findings/*.py"))
    codes = re.findall(r'Finding\(\s*"([a-z0-9-]+)"', rules)
    assert len(codes) >= 13
    assert [code for code in codes if f"`{code}`" not in method] == []
