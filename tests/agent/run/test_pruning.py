import fcntl
import os

from edgebench_agent.run import pruning


def make_run(home, number, collected=True, size=0):
    folder = home / "runs" / f"2026-{number:03}"
    folder.mkdir(parents=True)
    with (folder / "journal.jsonl").open("wb") as journal:
        journal.truncate(size)
    if collected:
        (folder / "collected").touch()


def numbers_left(home):
    return sorted(int(path.name[-3:]) for path in (home / "runs").iterdir())


def test_the_newest_collected_runs_stay_and_all_that_are_not_collected(home):
    for number in range(30):
        make_run(home, number, collected=number != 3)
    pruning.prune()
    assert numbers_left(home) == [3, *range(10, 30)]


def test_large_runs_go_sooner(home):
    for number in range(5):
        make_run(home, number, collected=number > 0, size=90 * 2**20)
    pruning.prune()
    assert numbers_left(home) == [0, 3, 4]


def test_old_agents_go_unless_in_use(home):
    for number in range(6):
        (home / f"agents/{number}").mkdir(parents=True)
        (home / f"agents/{number}.pyz").touch()
        for path in (home / "agents").glob(f"{number}*"):
            os.utime(path, (number, number))
    held = os.open(home / "agents/1", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_SH)
    pruning.prune()
    os.close(held)
    assert sorted(os.listdir(home / "agents")) == [f"{n}{suffix}" for n in (1, 3, 4, 5) for suffix in ("", ".pyz")]
