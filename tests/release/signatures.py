"""Prints the tracker's public classes as JSON, by import path."""

import dataclasses
import importlib
import inspect
import json

IMPORT_PATHS = ("edgebench_agent", "edgebench_agent.tracker")
SPECIAL_METHODS = ("__init__", "__enter__", "__exit__")


def parameters(function):
    return [
        {"name": one.name, "kind": one.kind.name, "default": None if one.default is one.empty else repr(one.default)}
        for one in inspect.signature(function).parameters.values()
    ]


def describe(cls):
    names = [name for name in dir(cls) if not name.startswith("_") or name in SPECIAL_METHODS]
    return {
        "fields": [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else [],
        "methods": {name: parameters(getattr(cls, name)) for name in names if inspect.isroutine(getattr(cls, name))},
    }


def main():
    names = importlib.import_module("edgebench_agent.tracker").__all__
    modules = {path: importlib.import_module(path) for path in IMPORT_PATHS}
    found = {
        f"{path}.{name}": describe(getattr(module, name))
        for path, module in modules.items()
        for name in names
        if inspect.isclass(getattr(module, name, None))
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
