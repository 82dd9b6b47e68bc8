"""Files that commands write."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import click

from edgebench_agent.cli.common import Command


def _in_existing_folder(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}. Make it first.")
    return path


def output_option(meaning: str, *names: str, default: str | None = None) -> Callable[[Command], Command]:
    kind = click.Path(dir_okay=False, path_type=Path)
    flags = names or ("-o", "--output")
    return click.option(*flags, type=kind, default=default, callback=_in_existing_folder, metavar="FILE", help=meaning)


def write_output(path: Path | None, text: str) -> None:
    """Whole or not at all, because Prometheus or a browser may be reading the file."""
    if path is None or str(path) == "-":
        click.echo(text, nl=False)
    elif path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_text(text, "utf-8", "replace")
    else:
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            draft.write_text(text, "utf-8", "replace")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
