from __future__ import annotations

import click

from edgebench_agent import __version__
from edgebench_agent.cli.capture import capture
from edgebench_agent.cli.common import CONTEXT_SETTINGS, Program
from edgebench_agent.cli.explain import explain
from edgebench_agent.cli.info import info
from edgebench_agent.cli.install import install, uninstall
from edgebench_agent.cli.profile import profile
from edgebench_agent.cli.run import run
from edgebench_agent.cli.sample import sample
from edgebench_agent.cli.serve import serve
from edgebench_agent.cli.tegrastats import tegrastats


@click.group(
    cls=Program,
    commands=[run, info, sample, profile, serve, explain, tegrastats, capture, install, uninstall],
    context_settings=CONTEXT_SETTINGS,
)
@click.version_option(__version__, prog_name="edgebench-agent")
def main() -> None:
    """Benchmark and watch this device.

    Example: edgebench-agent run quick
    """
