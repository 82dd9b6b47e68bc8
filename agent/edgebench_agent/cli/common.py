"""What the two commands share. Commands import their work when they run, so that --help stays quick."""

from __future__ import annotations

import io
import sys
from pathlib import Path
from typing import Any, Callable, TypeVar

import click

from edgebench_agent import __version__, verbose
from edgebench_agent.errors import EdgebenchError, describe_os_error
from edgebench_agent.home import data_home
from edgebench_agent.units import parse_sample_interval

Command = TypeVar("Command", bound=Callable[..., Any])

CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
RESULT_FORMATS = ("table", "json", "csv", "markdown")
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Program(click.Group):
    """Shows our errors, and the system's, as one sentence. It and all its commands take --verbose."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        _add_verbose(self)

    def invoke(self, ctx: click.Context) -> Any:
        # A terminal that cannot show µ should not cost the result.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (EdgebenchError, OSError) as error:
            from edgebench_agent.display.text import printable

            click.echo(printable(describe_os_error(error) if isinstance(error, OSError) else str(error)), err=True)
            ctx.exit(getattr(error, "exit_status", 1))


def _add_verbose(command: click.Command) -> None:
    def turn_on(context: click.Context, parameter: click.Parameter, is_given: bool) -> None:
        if is_given:
            verbose.turn_on()
            verbose.say(f"edgebench {__version__} in {sys.executable}, with its data in {data_home()}")

    if not any(parameter.name == "verbose" for parameter in command.params):
        meaning = "Say each step on standard error."
        command.params.append(
            click.Option(["-v", "--verbose"], is_flag=True, expose_value=False, callback=turn_on, help=meaning)
        )
    for inner in getattr(command, "commands", {}).values():
        _add_verbose(inner)


def _complete_plan(context: click.Context, parameter: click.Parameter, begun: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from edgebench_agent.plan.load import builtin_plans

    return [name for name in builtin_plans() if begun and name.startswith(begun)] or [CompletionItem(begun, "file")]


def format_option(*formats: str) -> Callable[[Command], Command]:
    choices = click.Choice(formats, case_sensitive=False)
    return click.option("--format", "form", type=choices, default=formats[0], show_default=True, help="Output format.")


def run_options(command: Command) -> Command:
    for add in (
        format_option(*RESULT_FORMATS),
        label_option,
        click.option("--dry-run", is_flag=True, help="List the cases and the expected time, and run nothing."),
        click.argument("plan_name", metavar="[PLAN]", default="quick", shell_complete=_complete_plan),
    ):
        command = add(command)
    return command


def listen_option(default: str, variable: str | None = None) -> Callable[[Command], Command]:
    return click.option(
        "--listen", default=default, envvar=variable, show_default=True, metavar="ADDRESS:PORT", help="Where to listen."
    )


def secret_options(from_environment: bool) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for name, meaning in (
            ("tls-key", "The certificate's key."),
            ("tls-cert", "Serve HTTPS with this certificate."),
            ("token-file", "Require the bearer token in this file."),
        ):
            variable = f"EDGEBENCH_{name.upper().replace('-', '_')}" if from_environment else None
            command = click.option(f"--{name}", type=EXISTING_FILE, envvar=variable, help=meaning)(command)
        return command

    return add


def converted(convert: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    """A callback that reads an option as a plan would read the same value."""

    def callback(context: click.Context, parameter: click.Parameter, written: str | None) -> Any:
        try:
            return None if written is None else convert(written)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def parse_text(written: str) -> str:
    from edgebench_agent.workloads.parameters import text

    return text(written)


label_option = click.option(
    "--label", callback=converted(parse_text), metavar="TEXT", help="A name to find this run by."
)


def interval_option(default: str) -> Callable[[Command], Command]:
    convert = converted(parse_sample_interval)
    return click.option(
        "--interval", default=default, show_default=True, callback=convert, help="Time between samples."
    )
