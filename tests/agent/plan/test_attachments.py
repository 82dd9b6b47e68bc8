import hashlib
import os
from pathlib import Path

import pytest

from edgebench_agent.base.errors import InputError
from edgebench_agent.core.task import Context
from edgebench_agent.plan import attachments, known_hashes, model
from edgebench_agent.plan.load import load_plan
from edgebench_agent.run.plan_files import gathered_files
from tests.support.programs import write_plan


def write(folder, **files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def plan_with(folder, files):
    return load_plan(str(write_plan(folder, f"benchmarks: [{{workload: command, run: x, files: {files}}}]")))


def test_a_folder_travels_with_what_its_links_lead_to(tmp_path):
    write(tmp_path, **{"blobs/1f": "weights", "snapshot/config.json": "{}", "snapshot/__pycache__/a.pyc": ""})
    for name, target in {"model.bin": "../blobs/1f", "more": "../blobs", "up": "..", "gone": "nowhere"}.items():
        (tmp_path / "snapshot" / name).symlink_to(target)
    found = plan_with(tmp_path, "[snapshot]").attachments
    assert list(found) == ["snapshot/config.json", "snapshot/model.bin", "snapshot/more/1f"]
    linked = found["snapshot/model.bin"]
    assert (linked.sha256, linked.size) == (hashlib.sha256(b"weights").hexdigest(), 7)


def test_a_file_may_lie_above_the_plan_only_within_its_repository(tmp_path):
    write(tmp_path, **{"repo/src/a.py": "a", "repo/bench/ci/b.py": "b", "private": "c"})
    folder = tmp_path / "repo/bench/ci"
    with pytest.raises(InputError, match=r"plan.yaml:1: '../../src' is outside .* in no git repository"):
        plan_with(folder, "[../../src]")
    (tmp_path / "repo/.git").mkdir()
    with pytest.raises(InputError, match="outside the plan's repository"):
        plan_with(folder, "[x/../../../../private]")
    plan = plan_with(folder, "[../../src, .., b.py]")
    assert sorted(plan.attachments) == ["../../src/a.py", "b.py", "plan.yaml"]
    with gathered_files(plan) as files:
        files.place(tmp_path / "run")
    assert [(tmp_path / "run" / plan.folder / name).read_text() for name in ("../../src/a.py", "../ci/b.py")] == [
        "a",
        "b",
    ]


def test_a_model_named_by_absolute_path_is_found_on_the_device_without_a_copy(tmp_path, home):
    write(tmp_path, **{"models/m.pt2": "weights"})
    named = str(tmp_path / "models/m.pt2")
    plan = load_plan(str(write_plan(tmp_path, f"benchmarks: [{{workload: model, model: {named}}}]")))
    with gathered_files(plan) as files:
        files.place(tmp_path / "run")
    placed = Context("cpu", 1, tmp_path / "run").path(plan.cases[0].params["model"])
    assert tmp_path / "run" in placed.parents
    assert placed.samefile(named)
    assert not (home / "files").exists()


def test_a_large_file_is_hashed_again_only_once_it_has_changed(tmp_path, monkeypatch):
    hashed, real = [], known_hashes.sha256_of
    monkeypatch.setattr(known_hashes, "sha256_of", lambda path: hashed.append(path) or real(path))

    def planned(letter=None, modified=None):
        if letter:
            (tmp_path / "weights").write_bytes(letter * 2**20)
            os.utime(tmp_path / "weights", (modified, modified))
        return plan_with(tmp_path, "[weights]").attachments["weights"].sha256

    assert planned(b"a", 1000) == planned() == hashlib.sha256(b"a" * 2**20).hexdigest()
    assert len(hashed) == 1
    assert planned(b"b", 1001) == hashlib.sha256(b"b" * 2**20).hexdigest()
    # Two writes within one tick of a coarse clock.
    monkeypatch.setattr(known_hashes.time, "time", lambda: 2000.5)
    assert planned(b"c", 2000) != planned(b"d", 2000)


def test_a_host_is_spared_the_large_files_of_other_groups(tmp_path, monkeypatch):
    write(tmp_path, a="12", b="34")
    entries = "{workload: command, run: x, files: [a]}, {workload: command, run: y, files: [b], groups: [jetson]}"
    plan = load_plan(str(write_plan(tmp_path, f"benchmarks: [{entries}]")))
    assert list(plan.for_groups([]).attachments) == ["a", "b"]
    monkeypatch.setattr(model, "SMALL_FILES_BYTES", 3)
    assert [list(plan.for_groups(groups).attachments) for groups in ([], ["jetson"])] == [["a"], ["a", "b"]]


def test_too_many_files_and_endless_ones_are_refused(tmp_path, monkeypatch):
    write(tmp_path, **{f"data/{number}": "" for number in range(3)})
    monkeypatch.setattr(attachments, "MAX_FILES", 2)
    with pytest.raises(InputError, match="with data, the plan has over 2 files"):
        plan_with(tmp_path, "[data]")
    (tmp_path / "zero").symlink_to(Path("/dev/zero"))
    with pytest.raises(InputError, match="zero is not a regular file"):
        plan_with(tmp_path, "[zero]")
