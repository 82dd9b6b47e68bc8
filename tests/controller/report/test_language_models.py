import json
import re

from tests.controller.analysis.test_compare import store_run
from tests.support.journals import SyntheticRun, llm_at
from tests.support.programs import CONTROLLER, call

MODULE = ("module_power_watts", ())


def synthetic_orin(name, speed):
    run = SyntheticRun(hostname=name)
    for mode, watts, rate in (("MODE_30W", 25, 5.4 * speed), ("MAXN", 50, 6.8 * speed)):
        for prompt in (1024, 128):
            case = llm_at(run, rate * (1 - prompt / 10_000), prompt_tokens=prompt, power_mode=mode)
            for _ in range(3):
                run.round(case, 128 / rate, {MODULE: watts}, length=1)
            run.part(case, "prefill", prompt / 400, {MODULE: watts})
            run.done(case)
    return run


def test_rates_by_length_and_tokens_per_joule_by_host_and_mode_are_drawn(tmp_path):
    store_run(tmp_path, "llm", synthetic_orin("orin-1", 1), synthetic_orin("orin-2", 0.5))
    call(CONTROLLER, "report", cwd=tmp_path)
    page = (tmp_path / "report.html").read_text()
    drawn = re.findall(r'data-drawer="groupedBars"><script[^>]*>(.*?)</script>', page)
    charts = [{one["name"]: dict(zip(one["x"], one["y"])) for one in json.loads(data)["series"]} for data in drawn]
    # One for each of the two prompts, and then each host's decode and prefill.
    assert len(charts) == 2 + 2 * 2
    assert charts[0] == {"MODE_30W": {"orin-1": 0.216, "orin-2": 0.108}, "MAXN": {"orin-1": 0.136, "orin-2": 0.068}}
    assert list(charts[2]["m in MAXN"].items()) == [("128 tokens", 6.713), ("1,024 tokens", 6.104)]
    assert ">decode, per token<" in page
