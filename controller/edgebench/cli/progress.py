"""A live row per host on a terminal."""

import contextlib
from collections.abc import Iterator, Sequence

from edgebench_agent.base.credentials import mask_credentials
from edgebench_agent.base.text import printable
from edgebench_agent.results.fold import Progress
from edgebench_agent.views.progress import describe_progress

# Drawing takes CPU time from a run on this machine.
_REDRAWS_PER_SECOND = 2


class LiveRows:
    def __init__(self, hosts: Sequence[str]) -> None:
        # rich is slow to import, and only a terminal needs it.
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        self._rows = progress.Progress(
            progress.TextColumn("{task.description}", style="bold", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[state]}", markup=False),
            progress.TextColumn(
                "{task.fields[case]}", style="dim", markup=False, table_column=Column(ratio=1, no_wrap=True)
            ),
            console=Console(stderr=True),
            refresh_per_second=_REDRAWS_PER_SECOND,
            transient=True,
            expand=True,
        )
        self._tasks = {host: self._rows.add_task(printable(host), total=1, state="", case="") for host in hosts}
        self._rows.start()

    def update(self, host: str, progress: Progress) -> None:
        state, case = printable(describe_progress(progress)), printable(mask_credentials(progress.current_case or ""))
        self._rows.update(self._tasks[host], completed=progress.ratio, state=state, case=case)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._rows.stop()
        try:
            yield
        finally:
            self._rows.start()

    def close(self) -> None:
        self._rows.stop()
