"""Follows a run on all its hosts at once. One that fails does not stop the others."""

from collections.abc import Sequence

from edgebench.fleet.host_run import Dispatch, HostRun
from edgebench.fleet.threads import start_for_each
from edgebench.inventory.hosts import Host
from edgebench.transport.questions import Questions


def follow_hosts(dispatch: Dispatch, hosts: Sequence[Host], is_attaching: bool) -> None:
    """Ctrl-C cancels the run or detaches from it. Another one, while that is under way, leaves at once."""
    questions = dispatch.launcher.connector.questions
    futures = start_for_each(hosts, lambda host: HostRun(host, dispatch, is_attaching).run())
    while not all(future.done() for future in futures):
        try:
            questions.answer_until(futures)
        except KeyboardInterrupt:
            if dispatch.cancelled.is_set() or dispatch.detached.is_set():
                raise
            _decide(dispatch, questions)
    for future in futures:
        future.result()


def _decide(dispatch: Dispatch, questions: Questions) -> None:
    answer = "c"
    if questions.has_terminal:
        answer = questions.ask_now("[c]ancel the run, [d]etach and leave it running, or [g]o on? ").lower()[:1]
    if answer == "c":
        questions.close()
        dispatch.cancelled.set()
    elif answer == "d":
        dispatch.detached.set()
