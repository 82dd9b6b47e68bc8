from __future__ import annotations

import json

import click

from edgebench_agent.cli.common import converted, format_option
from edgebench_agent.cli.run import run_with_progress
from edgebench_agent.core.result import to_json
from edgebench_agent.devices.catalogue import find_device, own_device
from edgebench_agent.devices.system import describe_hardware
from edgebench_agent.results.explain.quoted_figure import describe_device, explain_figure
from edgebench_agent.results.explain.this_device import explain_measurement, measuring_plan
from edgebench_agent.views.explanation import render_explanation
from edgebench_agent.workloads.matmul import parse_dtype


def _parse_dtype(written: str) -> str:
    dtype = parse_dtype(written)
    return "fp32" if dtype == "fp32-default" else dtype


def _parse_tera(written: str) -> float:
    try:
        if 0 < float(written) < 1e9:
            return float(written) * 1e12
    except ValueError:
        pass
    raise ValueError(f"{written!r} is not a rate. Write a positive number with a decimal point, like 14.87.")


@click.command()
@click.option("--device", "device_name", metavar="NAME", help="The device that a figure is for.  [default: this one]")
@click.option("--dtype", callback=converted(_parse_dtype), help="What it was quoted as.  [default: fp32]")
@click.option("--tflops", "flops", callback=converted(_parse_tera), metavar="NUMBER", help="The figure.")
@click.option("--tops", "ops", callback=converted(_parse_tera), metavar="NUMBER", help="The same, with dtype int8.")
@format_option("table", "json")
def explain(device_name: str | None, dtype: str | None, flops: float | None, ops: float | None, form: str) -> None:
    """Say whether a TFLOPS figure is possible, and what produced it.

    With --device alone, list that device's peaks. With neither it nor a figure, measure this device.

    Example: edgebench explain --device "AGX Orin 64GB" --dtype fp32 --tflops 14.87
    """
    rate, dtype = flops or ops, dtype or ("int8" if ops else "fp32")
    if flops and ops:
        raise click.UsageError("--tflops and --tops both give the figure. Keep one.")
    if device_name is not None:
        device = find_device(device_name)
        explained = explain_figure(device, dtype, rate) if rate else describe_device(device)
    elif rate and (own := own_device(describe_hardware())):
        explained = explain_figure(own, dtype, rate)
    elif rate:
        raise click.UsageError('This device is not in the peak table. Name one, like --device "AGX Orin 64GB".')
    else:
        explained = explain_measurement(run_with_progress(measuring_plan(dtype)).hosts[0], dtype)
    if form == "json":
        click.echo(json.dumps({"possible": None, "likely": None, **to_json(explained)}))
    else:
        click.echo(render_explanation(explained))
