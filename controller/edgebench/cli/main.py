from __future__ import annotations

import click

from edgebench.cli.attach import attach, cancel
from edgebench.cli.baseline import baseline
from edgebench.cli.bundle import bundle
from edgebench.cli.compare import compare, outliers
from edgebench.cli.deploy import deploy, undeploy
from edgebench.cli.history import history
from edgebench.cli.hosts import hosts
from edgebench.cli.housekeeping import label, remove
from edgebench.cli.import_ import import_
from edgebench.cli.report import report
from edgebench.cli.run import run
from edgebench.cli.runs import runs
from edgebench.cli.serve import monitor, serve, targets
from edgebench.cli.show import show
from edgebench_agent import __version__
from edgebench_agent.cli.common import CONTEXT_SETTINGS, Program
from edgebench_agent.cli.explain import explain


@click.group(
    cls=Program,
    commands=[
        *(run, attach, cancel, hosts, runs, show, import_, label, remove),
        *(compare, baseline, history, outliers, report, explain),
        *(monitor, serve, targets, deploy, undeploy, bundle),
    ],
    context_settings=CONTEXT_SETTINGS,
)
@click.version_option(__version__, prog_name="edgebench")
def main() -> None:
    """Benchmark this machine, or any that you can ssh to.

    Example: edgebench run quick -H orin-1 --report report.html
    """
