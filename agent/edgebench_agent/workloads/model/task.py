"""Hands a model to the runtime that was asked for. Each of those modules imports its own."""

from __future__ import annotations

import importlib
import importlib.util
import sys

from edgebench_agent.core.case import Params
from edgebench_agent.core.task import Context, Failure, Skip, Task
from edgebench_agent.workloads.model.formats import format_of


def build(params: Params, context: Context) -> Task:
    path, runtime = context.path(params["model"]), params["runtime"]
    kind = format_of(path)
    if runtime not in kind.runtimes:
        raise Skip(f"{path.name} is {kind.value}, which runs only with 'runtime: {' or '.join(kind.runtimes)}'.")
    if not importlib.util.find_spec("numpy"):
        raise Failure(f"a model's inputs are made with NumPy, which {sys.executable} lacks. Install it there.")
    module = importlib.import_module(f"{__package__}.with_{'torch' if runtime == 'compiled' else runtime}")
    task: Task = module.build(path, kind, params, context)
    return task
