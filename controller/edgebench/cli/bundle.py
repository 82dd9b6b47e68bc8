from __future__ import annotations

from pathlib import Path

import click


@click.command()
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it.",
)
def bundle(output: Path) -> None:
    """Write the agent as one file that runs on Python 3.8 or later.

    Example: edgebench bundle -o edgebench-agent.pyz
    """
    from edgebench.bundle.build import build_bundle

    output.write_bytes(build_bundle().content)
    if output.is_file():
        output.chmod(output.stat().st_mode | 0o111)
    click.echo(f"Wrote {output}. Copy it to a device, and try: python3 {output.name} info", err=True)
