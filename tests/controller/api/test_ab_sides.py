"""What --old and --new name. Nothing is measured here."""

from pathlib import Path

import pytest

import edgebench
from edgebench.api.ab import AbRequest, ab_job
from edgebench.api.hosts import HostSelection
from edgebench.api.running import Observer
from tests.support.versions import commit, function, git, snapshot, write_files

PLAN = [function(files=["../lib"])]


@pytest.fixture
def repository(tmp_path, monkeypatch):
    folder = tmp_path / "the repo"
    files = {"bench/plan.yaml": PLAN, "bench/work.py": "one", "lib/a.py": "a", ".gitignore": "*.bin\n"}
    commit(folder, {**files, ".gitattributes": "lib export-ignore\n"})
    commit(folder, {"bench/work.py": "two"})
    write_files(folder, {"bench/work.py": "edited"})
    monkeypatch.chdir(folder)
    return folder


def sides_of(plan="bench/plan.yaml", old=None, new=None):
    """The job, and the text of each file that would travel."""
    request = AbRequest(str(plan), old, new, None, None, 0.05, False, None)
    with ab_job(request, HostSelection((), None, (), None), Observer()) as (job, _):
        return job, {name: Path(file.source).read_text(errors="replace") for name, file in job.plan.attachments.items()}


def test_revisions_are_read_without_a_trace_even_from_a_hook(repository, home, monkeypatch):
    git(repository, "config", "core.splitIndex", "true")
    write_files(repository, {".git/hooks/post-index-change": "#!/bin/sh\ntouch hooked"})
    (repository / ".git/hooks/post-index-change").chmod(0o755)
    first, before = git(repository, "rev-parse", "HEAD~1"), snapshot(repository)
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")

    job, files = sides_of(old="HEAD~1")
    assert files == {
        "old/bench/work.py": "one",
        "new/bench/work.py": "edited",
        "old/lib/a.py": "a",
        "new/lib/a.py": "a",
    }
    assert (job.ab.sides.old, job.ab.sides.new) == (f"HEAD~1 ({first[:8]})", "the working tree")
    assert job.ab.sides.notes == ["Files that differ: work.py."]
    job, files = sides_of(old="main", new=first)
    assert (files["old/bench/work.py"], files["new/bench/work.py"], job.info.commit) == ("two", "one", first)
    assert snapshot(repository) == before
    assert not list((home / "revisions").iterdir())


def test_a_submodule_is_at_the_revisions_own_commit(repository):
    inner = repository / "lib/inner"
    for text in ("old", "new"):
        commit(inner, {"b.py": text})
        commit(repository, {})
    files = sides_of(old="HEAD~1")[1]
    assert (files["old/lib/inner/b.py"], files["new/lib/inner/b.py"]) == ("old", "new")


def test_ignored_data_is_shared_and_an_ignored_program_is_refused(repository):
    commit(repository, {"bench/plan.yaml": [function(files=["weights.bin"])], "bench/weights.bin": "1 2 3"})
    job, files = sides_of(old="HEAD")
    assert files["old/weights.bin"] == "1 2 3"
    assert "git ignores weights.bin" in job.ab.sides.notes[0]
    assert "are the same on both sides" in job.ab.sides.notes[1]
    (repository / "bench/weights.bin").chmod(0o755)
    with pytest.raises(edgebench.Error, match=r"--old HEAD: git ignores weights.bin, which was built"):
        sides_of(old="HEAD")


def test_a_revision_from_before_the_plan_runs_the_working_trees(repository):
    write_files(repository, {"bench/later.yaml": [function()]})
    job, files = sides_of("bench/later.yaml", old="HEAD~1")
    assert files == {"old/work.py": "one", "new/work.py": "edited"}
    assert "has no later.yaml, so it runs the working tree's" in job.ab.sides.notes[0]


@pytest.mark.parametrize("layout", [{"bench/plan.yaml": [function()], "bench/work.py": "copy"}, {"work.py": "copy"}])
def test_a_folder_is_a_copy_of_the_repository_or_of_the_plans_folder(repository, tmp_path, layout):
    write_files(repository, {"bench/plan.yaml": [function()]})
    assert sides_of(old=str(write_files(tmp_path / "copy", layout)))[1]["old/work.py"] == "copy"


@pytest.mark.parametrize(
    ("files", "old", "message"),
    [
        ({}, "mian", "--old: 'mian' is no folder, and no revision of .*the repo. Did you mean 'main'"),
        ({}, "HEAD~9", "'HEAD~9' is no folder, and no revision"),
        ({}, "--all", "'--all' is no folder, and no revision"),
        ({}, "HEAD:lib", "'HEAD:lib' is no folder, and no revision"),
        ({"main/x": ""}, "main", "both a folder and a revision. Write ./main or main~0"),
        ({}, None, "nothing to compare with"),
        (
            {"bench/plan.yaml": [function("other")]},
            "HEAD",
            "plan differs .* no case in common: only HEAD .*work.py:build",
        ),
        (
            {"new.yaml": [function(file="x.py")], "x.py": ""},
            "HEAD",
            r"--old HEAD: HEAD:new.yaml:1: cannot read HEAD:x.py",
        ),
        (
            {"new.yaml": [{"workload": "command", "run": "./x"}]},
            "HEAD",
            "names no files, so both sides would run the same",
        ),
    ],
)
def test_mistakes_are_named_before_anything_runs(repository, home, files, old, message):
    before = snapshot(write_files(repository, files))
    with pytest.raises(edgebench.Error, match=message) as caught:
        edgebench.ab("new.yaml" if "new.yaml" in files else "bench/plan.yaml", old=old)
    assert caught.value.exit_status == 2
    assert snapshot(repository) == before
    assert not (home / "store.sqlite").exists()


def test_a_shallow_clone_and_a_plan_outside_git_are_told_apart(repository, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=1", repository.as_uri(), "shallow")
    with pytest.raises(edgebench.Error, match="This clone is shallow"):
        sides_of(tmp_path / "shallow/bench/plan.yaml", old="HEAD~1")
    write_files(tmp_path / "plain", {"plan.yaml": [function()], "work.py": ""})
    with pytest.raises(edgebench.Error, match="git finds no repository at"):
        sides_of(tmp_path / "plain/plan.yaml", old="HEAD")
