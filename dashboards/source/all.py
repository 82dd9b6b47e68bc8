from __future__ import annotations

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards.source import benchmarks, device, fleet

FOLDER = Path(__file__).parent.parent / "json"


def generated() -> dict[str, str]:
    """Each file's name and text."""
    files = {}
    for module in (fleet, device, benchmarks):
        board = module.build().build()
        for number, panel in enumerate(board.panels or [], 1):
            panel.id_val = number
        files[f"{board.uid}.json"] = JSONEncoder(sort_keys=True, indent=2).encode(board) + "\n"
    return files
