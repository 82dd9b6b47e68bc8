"""What iterate gives: the user's loader, with each wait for a batch timed."""

from __future__ import annotations

from time import perf_counter
from typing import Any, Generic, Iterable, Iterator, TypeVar

from edgebench_agent.tracker.recorded import LoaderPlace
from edgebench_agent.tracker.state import BATCH, TrackerState

Batch = TypeVar("Batch")


class TimedLoader(Generic[Batch]):
    """It can be gone through as often as the loader itself."""

    def __init__(self, loader: Iterable[Batch], state: TrackerState, place: LoaderPlace) -> None:
        self._loader, self._state, self._place = loader, state, place

    def __iter__(self) -> Iterator[Batch]:
        state, place = self._state, self._place
        # Starting the workers is part of the wait for the first batch.
        began = perf_counter()
        for batch in self._loader:
            now = perf_counter()
            state.waits.append((place, now - began, now))
            if len(state.waits) >= BATCH:
                state.enter_ready()
            yield batch
            # A batch that the user has let go of must not stay in memory beside the next.
            del batch
            began = perf_counter()

    def __len__(self) -> int:
        """For progress bars. Like len itself, it raises TypeError for a loader that has none."""
        loader: Any = self._loader
        return len(loader)

    def __bool__(self) -> bool:
        return bool(self._loader)
