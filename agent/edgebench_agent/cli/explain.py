from __future__ import annotations

import json
import re

import click

from edgebench_agent.base.errors import InputError, quoted
from edgebench_agent.base.units import parse_count
from edgebench_agent.cli.common import converted, format_option
from edgebench_agent.cli.run import run_with_progress
from edgebench_agent.core.result import to_json
from edgebench_agent.devices.catalogue import devices_named, find_devices, own_devices
from edgebench_agent.devices.system import describe_hardware
from edgebench_agent.results.explain.explanation import Explanation
from edgebench_agent.results.explain.question import Rate, parse_clock, parse_dtype, parse_rate, split_words
from edgebench_agent.results.explain.quoted_figure import (
    Figure,
    describe_devices,
    explain_figure,
    explain_for_any_architecture,
)
from edgebench_agent.results.explain.subject import find_subject
from edgebench_agent.results.explain.this_device import explain_measurement, measuring_plan
from edgebench_agent.results.explain.token_rate import (
    explain_token_rate,
    parse_model_size,
    parse_token_rate,
    split_token_rate,
)
from edgebench_agent.views.explanation import render_explanation


@click.command()
@click.argument("words", nargs=-1, metavar="[DEVICE] [FIGURE]...")
@click.option("--device", "name", metavar="NAME", help="The device that a figure is for.  [default: this one]")
@click.option("--dtype", callback=converted(parse_dtype), help="What it was quoted as.  [default: fp32]")
@click.option("--tflops", metavar="NUMBER", help="The figure.")
@click.option("--gflops", metavar="NUMBER", help="The same, in GFLOPS.")
@click.option("--tops", metavar="NUMBER", help="The same, with dtype int8.")
@click.option("--tokens-per-second", "--tps", "token_rate", metavar="NUMBER", help="A language model's decode rate.")
@click.option("--model-size", callback=converted(parse_model_size), metavar="SIZE", help="Like 4.9GB, or '8B Q4_K_M'.")
@click.option("--sms", callback=converted(parse_count), metavar="COUNT", help="SMs or GPU cores, if it is not listed.")
@click.option("--clock", callback=converted(parse_clock), metavar="MHZ", help="Its clock, if it is not listed.")
@format_option("table", "json")
def explain(
    words: tuple[str, ...],
    name: str | None,
    dtype: str | None,
    token_rate: str | None,
    model_size: float | None,
    sms: int | None,
    clock: float | None,
    form: str,
    **figures: str | None,
) -> None:
    """Say whether a figure in TFLOPS or tokens/s is possible.

    With a device alone, list that device's peaks. With neither it nor a figure, measure this device.
    Both may be given as words, like: Orin Nano Super 67 TOPS.

    Example: edgebench explain --device "AGX Orin 64GB" --dtype fp32 --tflops 14.87
    """
    other_words, rate_in_words = split_token_rate(" ".join(words))
    try:
        written = split_words(other_words)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if written.name and name is not None:
        raise click.UsageError(f"--device names the device, so {quoted(written.name)} is left over. Quote the name.")
    if written.dtype and dtype not in (None, written.dtype):
        raise click.UsageError(f"--dtype says {dtype}, and the words say {written.dtype}. Keep one.")
    rate = _rate(figures, written.figure)
    if written.name and not rate:
        _refuse_bare_number(written.name)
    if token_rate is not None or rate_in_words or model_size:
        if rate or dtype or written.dtype or (token_rate and rate_in_words):
            raise click.UsageError("Ask about one figure at a time. A model's format goes into --model-size.")
        explained = _answer_in_tokens(written.name or name, rate_in_words or token_rate, model_size)
    else:
        explained = _answer(written.name or name, dtype or written.dtype, rate, sms, clock)
    if form == "json":
        click.echo(json.dumps({"possible": None, "likely": None, **to_json(explained)}))
    else:
        click.echo(render_explanation(explained))


def _rate(by_flag: dict[str, str | None], in_words: str | None) -> Rate | None:
    given = [(f"--{unit}", text, unit) for unit, text in by_flag.items() if text is not None]
    if in_words and len(given) == 1 and in_words[0].isalpha():
        flag, text, unit = given[0]
        given = [(flag, f"{text} {in_words}", unit)]
    elif in_words:
        given.append((quoted(in_words), in_words, ""))
    if len(given) > 1:
        raise click.UsageError(f"{given[0][0]} and {given[1][0]} both give the figure. Keep one.")
    for place, text, unit in given:
        try:
            return parse_rate(text, unit)
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint=place) from None
    return None


def _refuse_bare_number(name: str) -> None:
    """It would be passed over like a shop's words, and the question would go unanswered."""
    rest, _, last = name.rpartition(" ")
    if re.fullmatch(r"[\d.,]+", last) and devices_named(rest) and devices_named(rest) == devices_named(name):
        raise click.UsageError(f"{quoted(last)} has no unit. Write it like '{last} TOPS' or '{last} TFLOPS'.")


def _answer_in_tokens(name: str | None, written_rate: str | None, model_bytes: float | None) -> Explanation:
    try:
        rate = None if written_rate is None else parse_token_rate(written_rate)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--tokens-per-second") from None
    if model_bytes is None:
        raise click.UsageError("Tokens per second depend on the model. Add --model-size, like 4.9GB or '8B Q4_K_M'.")
    devices = own_devices(describe_hardware()) if name is None else find_devices(name)
    if not devices:
        raise InputError(
            'This device is not in the tables. Name one, like --device "AGX Orin 64GB", '
            "or measure the model here with 'edgebench run MODEL'."
        )
    return explain_token_rate(devices, model_bytes, rate)


def _answer(
    name: str | None, dtype: str | None, rate: Rate | None, sms: int | None, clock: float | None
) -> Explanation:
    if name is None and not (rate or sms or clock):
        if dtype == "fp4":
            raise InputError("edgebench cannot measure fp4. To judge a figure in it, give --tflops.")
        return explain_measurement(run_with_progress(measuring_plan(dtype or "fp32")).hosts[0], dtype or "fp32")
    subject = find_subject(name, sms, clock)
    if rate is None:
        return describe_devices(subject.devices)
    figure = Figure(rate.per_second, dtype or ("int8" if rate.counts_integers else "fp32"), dtype is not None)
    judge = explain_figure if subject.is_architecture_known else explain_for_any_architecture
    return judge(subject.devices, figure)
