from __future__ import annotations

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards.source import benchmarks, device, fleet, training

FOLDER = Path(__file__).parent.parent / "json"


def generated() -> dict[str, str]:
    """Each file's name and text."""
    files = {}
    for module in (fleet, device, benchmarks, training):
        board = module.build().build()
        for number, panel in enumerate(board.panels or [], 1):
            panel.id_val = number
        for variable in board.templating.list_val:
            # The SDK fills these in for every variable, and the schema allows them only for intervals.
            variable.auto = variable.auto_min = variable.auto_count = None
        files[f"{board.uid}.json"] = JSONEncoder(sort_keys=True, indent=2).encode(board) + "\n"
    return files
