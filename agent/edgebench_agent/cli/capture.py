from __future__ import annotations

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def capture(folder: Path) -> None:
    """Copy what the sensors read, with identifiers masked.

    Attach the folder to a bug report. With EDGEBENCH_SYSROOT set to it, any machine shows this device's readings.

    Example: edgebench-agent capture my-board
    """
    from edgebench_agent.capture import capture as copy_tree
    from edgebench_agent.display.text import printable

    click.echo(printable(f"Copied {copy_tree(folder)} files to {folder}."), err=True)
