"""The device's cache of files, and what a run gets from it."""

import hashlib
import os
import shutil

import pytest

from edgebench_agent.base.errors import EdgebenchError
from edgebench_agent.plan.load import load_plan
from edgebench_agent.run import file_cache, plan_files
from edgebench_agent.run.file_cache import FileCache
from edgebench_agent.run.plan_files import check_placed, gathered_files
from tests.support.programs import write_plan

SIZE = 1000


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(plan_files, "SMALL_FILES_BYTES", SIZE - 1)
    monkeypatch.setattr(file_cache, "LARGE_BYTES", SIZE)


def planned(folder, letter):
    (folder / letter).write_text(letter * SIZE)
    (folder / "small").write_text("small")
    return load_plan(str(write_plan(folder, f"benchmarks: [{{workload: command, run: x, files: [{letter}, small]}}]")))


def placed(plan, root):
    with gathered_files(plan) as files:
        files.place(root)
    return root


def cached(home):
    return sorted(path.read_text()[0] for path in (home / "files").iterdir() if path.stat().st_size == SIZE)


def test_a_run_that_writes_to_its_files_spoils_neither_the_originals_nor_a_later_run(tmp_path):
    plan = planned(tmp_path, "a")
    first, waiting = placed(plan, tmp_path / "first"), placed(plan, tmp_path / "waiting")
    assert (first / "a").samefile(waiting / "a")
    assert not (first / "a").stat().st_mode & 0o222
    check_placed(plan, waiting)
    # As root may without asking.
    (first / "a").chmod(0o700)
    (first / "a").write_text("x" * SIZE)
    (first / "small").write_text("xxxxx")
    with pytest.raises(EdgebenchError, match="a was written to while this run waited"):
        check_placed(plan, waiting)
    for folder in (tmp_path, placed(plan, tmp_path / "later")):
        assert [(folder / name).read_text() for name in ("a", "small")] == ["a" * SIZE, "small"]


def test_the_files_unused_for_longest_are_pruned_but_never_under_a_run(tmp_path, home, monkeypatch):
    monkeypatch.setenv("EDGEBENCH_CACHE_GIB", str(3.5 * SIZE / 2**30))
    live = placed(planned(tmp_path, "a"), tmp_path / "live")
    for letter in "bcbd":
        shutil.rmtree(placed(planned(tmp_path, letter), tmp_path / "run"))
    assert cached(home) == ["a", "b", "d"]
    monkeypatch.setenv("EDGEBENCH_CACHE_GIB", "0")
    starting = FileCache()
    shutil.rmtree(placed(planned(tmp_path, "e"), tmp_path / "run"))
    starting.close()
    assert cached(home) == ["a", "b", "d", "e"]
    shutil.rmtree(live)
    placed(planned(tmp_path, "e"), tmp_path / "run")
    assert cached(home) == ["e"]


def test_space_is_checked_first_and_made_only_if_that_helps(tmp_path, home, monkeypatch):
    shutil.rmtree(placed(planned(tmp_path, "a"), tmp_path / "run"))
    usage = shutil.disk_usage(tmp_path)

    def have_disk_of(size):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=size - SIZE * len(cached(home))))

    have_disk_of(SIZE + 10)
    with pytest.raises(EdgebenchError, match=r"files need 1.08 KiB in .*home, which has 10.0 B free"):
        placed(planned(tmp_path, "b"), tmp_path / "run")
    assert cached(home) == ["a"]
    have_disk_of(SIZE + 500)
    placed(planned(tmp_path, "b"), tmp_path / "run")
    assert cached(home) == ["b"]


@pytest.mark.parametrize("left", ["a" * 400, "x" * 400, "a" * 2 * SIZE])
def test_what_an_earlier_attempt_left_is_used_only_if_it_is_right(tmp_path, home, left):
    plan = planned(tmp_path, "a")
    (home / "files").mkdir(parents=True)
    (home / "files" / f"{hashlib.sha256(b'a' * SIZE).hexdigest()}.part").write_text(left)
    assert (placed(plan, tmp_path / "run") / "a").read_text() == "a" * SIZE
    assert not list(home.glob("files/*.part"))


def test_a_file_that_changes_or_vanishes_after_planning_is_named(tmp_path, home):
    plan, file = planned(tmp_path, "a"), tmp_path / "a"
    file.write_text("x" * SIZE)
    # Even where its time does not show it.
    for modified_ns in (5, plan.attachments["a"].modified_ns):
        os.utime(file, ns=(modified_ns, modified_ns))
        with pytest.raises(EdgebenchError, match="/a has changed since the plan was read"):
            placed(plan, tmp_path / "run")
    file.unlink()
    with pytest.raises(EdgebenchError, match="/a has been removed"):
        placed(plan, tmp_path / "run")
    assert cached(home) == []
    file.write_text("a" * SIZE)
    assert (placed(plan, tmp_path / "run") / "a").read_text() == "a" * SIZE
