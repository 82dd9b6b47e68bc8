import json
import re
from collections.abc import Iterator

import click

from edgebench.analysis.history import History, histories
from edgebench.cli.runs_options import threshold_option
from edgebench.inventory.hosts import Host
from edgebench.inventory.load import limit_hosts
from edgebench.store.results import points
from edgebench.store.store import open_store
from edgebench_agent.base.errors import InputError, quoted
from edgebench_agent.base.text import shorten
from edgebench_agent.base.units import format_seconds
from edgebench_agent.cli.common import RESULT_FORMATS, format_option
from edgebench_agent.core.document import Column, Document
from edgebench_agent.views.results import format_date
from edgebench_agent.views.text import csv_rows, document_as, rows_as

_BARS = "▁▂▃▄▅▆▇█"
_DRAWN_RUNS = 20
_FIELDS = ("host", "device", "case", "run", "started", "commit", "label", "version", "seconds", "step")


@click.command()
@click.argument("words", metavar="[CASE]...", nargs=-1)
@click.option(
    "--limit", "limits", multiple=True, metavar="PATTERN", help="Only these host names or globs. ! leaves out."
)
@threshold_option
@format_option(*RESULT_FORMATS)
def history(words: tuple[str, ...], limits: tuple[str, ...], threshold: float, form: str) -> None:
    """Show cases over runs and commits, and mark steps that lasted.

    CASE is an id, or words that it must hold. One case is shown run by run, and several as a line each.

    Example: edgebench history matmul fp32 4096 --limit orin-1
    """
    with open_store() as store:
        stored = points(store)
    cases = _matching({point.case for point in stored}, words)
    if not cases:
        named = f" for {quoted(' '.join(words))}" if words else ""
        raise InputError(f"the store has no result{named}. 'edgebench history' alone lists the cases that it has.")
    names = {host.name for host in limit_hosts([Host(name, None) for name in {point.host for point in stored}], limits)}
    found = histories([point for point in stored if point.case in cases and point.host in names], threshold)
    if form == "json":
        click.echo(json.dumps({"rows": list(_records(found))}))
    elif form == "csv":
        click.echo(csv_rows([_FIELDS, *(list(record.values()) for record in _records(found))]))
    else:
        click.echo("\n\n".join(_run_by_run(one, form) for one in found) if len(cases) == 1 else _overview(found, form))


def _matching(ids: set[str], words: tuple[str, ...]) -> set[str]:
    whole = [re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])", re.I) for word in words]
    return ids & set(words) or {one for one in ids if all(word.search(one) for word in whole)}


def _records(found: list[History]) -> Iterator[dict[str, object]]:
    for one in found:
        for position, point in enumerate(one.points):
            facts = {**vars(point), **vars(point.info), "step": one.steps.get(position)}
            yield {name: facts[name] for name in _FIELDS}


def _run_by_run(one: History, form: str) -> str:
    longest, rows = max(point.seconds for point in one.points), []
    for position, point in enumerate(one.points):
        info, mark = point.info, _step(one.steps[position]) if position in one.steps else ""
        if position and point.version != one.points[position - 1].version:
            mark = f"workload version {point.version}"
        bar = "█" * round(16 * point.seconds / longest)
        when = [format_date(info.started)[:16], info.run, (info.commit or "")[:8], shorten(info.label or "", 20)]
        rows.append([*when, format_seconds(point.seconds), bar, mark])
    columns = [
        Column("started", drop_order=3),
        Column("run", is_whole=True),
        Column("commit"),
        Column("label", drop_order=1),
    ]
    columns += [Column("time", is_number=True), Column("", drop_order=2), Column("step")]
    title = " · ".join([one.points[0].host, one.points[0].device, one.points[0].case])
    heading = document_as(form, Document(title, [], level=3)) + "\n" * (form == "markdown")
    return f"{heading}\n{rows_as(form, columns, rows)}"


def _overview(found: list[History], form: str) -> str:
    rows = []
    for one in found:
        last, mark = one.points[-1], ""
        if one.steps:
            info = one.points[max(one.steps)].info
            mark = f"{_step(one.steps[max(one.steps)])} at {(info.commit or '')[:8] or info.started[:10]}"
        drawn = [point.seconds for point in one.points[-_DRAWN_RUNS:]]
        # At least a fifth of the time from bottom to top, so that noise looks flat.
        span = max(max(drawn) - min(drawn), min(drawn) / 5)
        line = "".join(_BARS[round((len(_BARS) - 1) * (seconds - min(drawn)) / span)] for seconds in drawn)
        place = [shorten(last.case, 56), last.host, last.device]
        rows.append([*place, str(len(one.points)), format_seconds(last.seconds), line, mark])
    columns = [
        Column("case"),
        Column("host"),
        Column("device", drop_order=3),
        Column("runs", True, 1),
        Column("latest", True),
    ]
    return rows_as(form, [*columns, Column("trend", drop_order=2), Column("last step")], rows)


def _step(ratio: float) -> str:
    return f"{ratio:.2f}× slower" if ratio > 1 else f"{1 / ratio:.2f}× faster"
