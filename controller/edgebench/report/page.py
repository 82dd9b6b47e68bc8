"""Puts the page together."""

import base64
import functools
import hashlib
from importlib import resources

import jinja2

from edgebench.report.fleet import change_blocks, fleet_blocks, workload_blocks
from edgebench.report.host import host_part
from edgebench.report.subject import Subject
from edgebench.report.summary import insights, problems, tiles
from edgebench_agent import __version__
from edgebench_agent.core.document import notes, sections
from edgebench_agent.views.html import blocks_html, cell_html, stylesheet
from edgebench_agent.views.results import format_date

# With more, each host's part starts closed.
_MOST_OPEN_HOSTS = 2


def render_report(subject: Subject) -> str:
    info, hosts = subject.result.info, subject.result.hosts
    return _template().render(
        info=info,
        date=format_date(info.started),
        version=__version__,
        tiles=list(tiles(subject)),
        sections=sections(
            ("Key insights", notes("", list(insights(subject)))),
            ("Failed and skipped", problems(subject)),
            ("Side by side", [*fleet_blocks(subject), *workload_blocks(subject)]),
            (f"Against {subject.baseline_name}", change_blocks(subject)),
        ),
        hosts=[host_part(subject, host) for host in hosts],
        are_hosts_open=len(hosts) <= _MOST_OPEN_HOSTS,
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("edgebench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    scripts = [_packaged("plotly", "package_data/plotly.min.js"), _packaged("edgebench.report", "templates/report.js")]
    # No other script can run, whatever a host is called.
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    shared = {"style": stylesheet(), "blocks": blocks_html, "cell": cell_html}
    return environment.get_template("report.html", globals={**shared, "scripts": scripts, "script_hashes": hashes})


def _packaged(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text("utf-8")
