import json
import sys
from dataclasses import asdict, replace

import click

from edgebench.analysis.display import COLUMNS, lines, render_comparison
from edgebench.analysis.outliers import Outlier, describe_outlier, find_outliers, peer_groups
from edgebench.analysis.sides import load_side
from edgebench.api.stored import compare_sides
from edgebench.cli.runs_options import complete_run, run_argument, strict_option, threshold_option
from edgebench_agent.cli.common import RESULT_FORMATS, format_option
from edgebench_agent.core.document import Column
from edgebench_agent.views.text import paragraph, table


@click.command()
@click.argument("old", shell_complete=complete_run)
@click.argument("new", default="latest", shell_complete=complete_run)
@threshold_option
@strict_option
@click.option("--old-host", metavar="NAME", help="Take only this host from OLD.")
@click.option("--new-host", metavar="NAME", help="Take only this host from NEW.")
@format_option(*RESULT_FORMATS)
def compare(
    old: str, new: str, threshold: float, strict: bool, old_host: str | None, new_host: str | None, form: str
) -> None:
    """Say what got faster or slower, and what else differed.

    OLD and NEW are each a result file, a baseline or a run; NEW is latest by default.
    The exit status is 3 if a case is slower, has a metric that is worse, missed a limit or now fails.

    Example: edgebench compare main latest --format markdown
    """
    comparison = compare_sides(load_side(old), load_side(new), threshold, old_host, new_host)
    comparison = replace(comparison, is_strict=strict)
    click.echo(render_comparison(comparison, form))
    sys.exit(comparison.exit_status)


@click.command()
@run_argument
@threshold_option
@format_option("table", "json")
def outliers(reference: str, threshold: float, form: str) -> None:
    """Name the hosts that fall behind their peers.

    Peers share a model and a power mode. RUN may be a result file too.

    Example: edgebench outliers nightly
    """
    hosts = load_side(reference).runs[-1].hosts
    found, groups = find_outliers(hosts, threshold), peer_groups(hosts)
    if form == "json":
        members = {model: [host.name for host in its] for model, its in groups.items()}
        click.echo(json.dumps({"groups": members, "outliers": [asdict(one) for one in found]}))
    elif found:
        click.echo("\n\n".join(map(_outlier_text, found)))
    else:
        among = ", ".join(f"{len(its)} × {model}" for model, its in groups.items())
        click.echo(
            paragraph(
                f"No host is clearly behind among {among}."
                if groups
                else "No two hosts share a model and a power mode."
            )
        )


def _outlier_text(outlier: Outlier) -> str:
    columns = [*COLUMNS[:3], Column("typical", True), Column("this host", True), *COLUMNS[5:]]
    rows = [line for row in outlier.behind for line in lines(row)]
    return f"{paragraph(describe_outlier(outlier))}\n{table(columns, rows, '  ')}"
