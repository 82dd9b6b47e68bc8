"""Installs what the tests run against into .services/, from conda-forge. Needs no root and starts nothing."""

import asyncio
from pathlib import Path

import rattler

SERVICES = Path(__file__).resolve().parent.parent / ".services"
ENVIRONMENTS = {
    "servers": ["openssh", "prometheus"],
    # A device with nothing on it.
    "bare38": ["python=3.8"],
    # The oldest Python and torch that the agent supports, as on JetPack 5.
    "oldest": ["python=3.8", "pytorch 1.11.* cpu*", "pytest>=7", "hypothesis"],
}


async def main() -> None:
    for name, specs in ENVIRONMENTS.items():
        print(f"Fetching {', '.join(specs)}", flush=True)
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, SERVICES / name, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main())
