from __future__ import annotations

from pathlib import Path

import click

from edgebench_agent.base.text import printable
from edgebench_agent.devices.capture import capture as copy_tree


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def capture(folder: Path) -> None:
    """Copy what the sensors read, with identifiers masked.

    Attach the folder to a bug report. With EDGEBENCH_SYSROOT set to it, any machine shows this device's readings.

    Example: edgebench-agent capture my-board
    """
    click.echo(printable(f"Copied {copy_tree(folder)} files to {folder}."), err=True)
