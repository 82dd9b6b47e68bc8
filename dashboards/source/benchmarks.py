from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from dashboards.source import parts
from dashboards.source.parts import HOSTS, ranking

KEY = "host, device, case"
CASES = 'workload=~"$workload", case=~"$case"'
LEGEND = "{{host}} · {{device}} · {{case}}"
SHOWN = 25


def latest(name: str, filters: str = CASES, also_by: str = "") -> str:
    """A result may come from the device and from the store. Only the source with the newer one is shown."""
    newest = f"topk by ({KEY}) (1, edgebench_benchmark_last_success_timestamp_seconds{{{HOSTS}}})"
    chosen = f"edgebench_benchmark_{name}{{{HOSTS}, {filters}}} and on (job, instance, {KEY}) {newest}"
    return f"max by ({KEY}{also_by}) ({chosen})"


def build() -> Dashboard:
    board = parts.board("Benchmarks", "Each case's latest result, on every host.", since="now-7d").refresh("1m")
    times = "edgebench_benchmark_duration_seconds"
    board.with_variable(
        parts.variable("workload", "Workload", f"label_values({times}{{{HOSTS}}}, workload)").all_value(".*")
    )
    cases = f'label_values({times}{{{HOSTS}, workload=~"$workload"}}, case)'
    board.with_variable(parts.variable("case", "Case", cases).all_value(".*"))
    sections = {
        "Leaderboards": _leaderboards(),
        "PINN": _pinn(),
        "Language models": _language_models(),
        "Change": _change(),
        "All results": [_results()],
    }
    for title, panels in sections.items():
        board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


def _best(expr: str) -> str:
    return f"sort_desc(topk({SHOWN}, {expr}))"


def _leaderboards() -> list[object]:
    flops = latest("flops_per_second")

    def per_joule(scope: str) -> str:
        energy = latest("energy_joules", f'{CASES}, scope="{scope}"')
        return _best(f"{flops} * {latest('duration_seconds')} / {energy}")

    peak = "Of the dense peak, for the precision that was measured and the clock that was seen. GPUs only."
    return [
        ranking(
            "Arithmetic rate",
            "The fastest results. Choose a case to compare like with like.",
            "flops",
            _best(flops),
            LEGEND,
        ),
        ranking("Share of peak", peak, "percentunit", _best(latest("peak_ratio")), LEGEND).max(1),
        ranking(
            "Work per joule: whole module",
            "Jetsons, by all that the module drew.",
            "si:FLOP/J",
            per_joule("module"),
            LEGEND,
        ),
        ranking(
            "Work per joule: GPU alone",
            "By the GPU's own draw, which does not compare with a module's.",
            "si:FLOP/J",
            per_joule("gpu"),
            LEGEND,
        ),
    ]


def _pinn() -> list[object]:
    def steps(variant: str) -> str:
        # Cases under a set power mode or sustained load have ladders of their own, which these would mix up.
        plain = f'phase="step", variant=~"{variant}", power_mode="", pin_clocks="", sustain=""'
        info = latest("info", plain, ", points, variant")
        return f"""{latest("duration_seconds", 'workload="pinn"')} * on ({KEY}) group_left (points, variant) {info}"""

    ladder = f"({steps('standard')}) / on (host, device, points) group_right () ({steps('.+')})"
    points = latest("items_per_second", 'workload="pinn"')
    legend = "{{host}} · {{device}} · {{points}} points · {{variant}}"
    return [
        ranking(
            "PINN ladder",
            "Each variant's training step, as a speed-up over standard.",
            "suffix:×",
            _best(ladder),
            legend,
        ),
        ranking("PINN throughput", "Points per second.", "si:pt/s", _best(points), LEGEND),
    ]


def _language_models() -> list[object]:
    own = 'workload="llm", case=~"$case"'
    labels = "model, runtime, prompt_tokens, new_tokens, concurrency, power_mode"
    info = latest("info", own, f", {labels}")

    def described(expr: str) -> str:
        return f"({expr}) * on ({KEY}) group_left ({labels}) {info}"

    def metric(name: str) -> str:
        return latest("metric", f'{own}, metric="{name}"')

    def per_joule(scope: str) -> str:
        energy = latest("energy_joules", f'{own}, scope="{scope}"')
        return _best(described(f"{latest('items_per_second', own)} * {latest('duration_seconds', own)} / {energy}"))

    def rate(name: str) -> str:
        return _best(described(metric(f"{name}_tokens_per_second")))

    case = "{{model}} · {{prompt_tokens}}+{{new_tokens}} ×{{concurrency}} · {{runtime}}"
    legend = "{{host}} {{power_mode}} · " + case
    lengths = "The two numbers are the prompt's tokens and the answer's."
    whole = "New tokens over the energy of the whole request, by host and power mode."
    return [
        ranking("Decode rate by prompt length", f"Of one request. {lengths}", "si:tok/s", rate("decode"), legend),
        ranking("Prefill rate by prompt length", lengths, "si:tok/s", rate("prefill"), legend),
        ranking(
            "Time to first token",
            "The shortest come first.",
            "s",
            f"sort(bottomk({SHOWN}, {described(metric('first_token_seconds'))}))",
            legend,
        ),
        ranking(
            "Share of the decode ceiling",
            "Of the rate that memory bandwidth allows for the model's size.",
            "percentunit",
            _best(described(metric("bandwidth_ratio"))),
            legend,
        ).max(1),
        ranking("Tokens per joule: whole module", whole, "si:tok/J", per_joule("module"), legend),
        ranking("Tokens per joule: GPU alone", whole, "si:tok/J", per_joule("gpu"), legend),
    ]


def _change() -> list[object]:
    ratio = f"max by ({KEY}) (edgebench_benchmark_baseline_ratio{{{HOSTS}, {CASES}}})"
    meaning = "New time over the baseline's: above 1 is slower. It needs 'edgebench serve' and a baseline."
    over_time = parts.chart(
        "Time of one iteration", "Each new result is a step.", "s", {LEGEND: latest("duration_seconds")}
    )
    return [
        ranking(
            "Against the baseline",
            meaning,
            "suffix:×",
            _best(ratio),
            LEGEND,
            {None: "blue", 0.95: "green", 1.05: "red"},
        ).decimals(2),
        parts.on_log_scale(over_time.height(10)),
    ]


def _results() -> object:
    columns = {
        "time": (latest("duration_seconds"), "s"),
        "rate": (latest("flops_per_second"), "flops"),
        "of peak": (latest("peak_ratio"), "percentunit"),
        "measured": (f"1000 * {latest('last_success_timestamp_seconds')}", "dateTimeFromNow"),
    }
    return parts.table(
        "Latest results", "One row for each host, device and case.", columns, ["host", "device", "case"], 12
    )
