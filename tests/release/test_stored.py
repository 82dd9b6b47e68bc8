"""What a release stored opens whole, with the same values."""

import json

import pytest

from tests.release.corrections import CORRECTED
from tests.release.matching import csv_losses, json_losses, losses, table_losses
from tests.release.surface import FOLDER, RELEASES, saved, unpack

COMPARISONS = {"csv": csv_losses, "table": table_losses, "markdown": table_losses}
# The rest of a capture's system describes the machine that replays it.
BOARD_FACTS = ("model", "jetson", "power_mode", "power_modes", "memory_bytes", "cpu", "threads")


def test_every_saved_release_has_its_table_of_corrections():
    assert sorted(CORRECTED) == RELEASES
    assert all(reason for fields in CORRECTED.values() for reason in fields.values())


@pytest.mark.parametrize(
    ("release", "old"),
    [
        pytest.param(release, old, id=f"{release}: {'; '.join(old['commands'])}")
        for release in RELEASES
        for old in saved(release, "printed")
    ],
)
def test_a_command_prints_all_that_it_did(release, old, tmp_path):
    work = unpack(FOLDER / release / "stored.zip", tmp_path, old["has_home"], has_captures=False)

    new = work.run_all(old["commands"])

    compare = COMPARISONS.get(old["commands"][-1].split()[-1], json_losses)
    assert list(compare(old["output"], new["output"], CORRECTED[release])) == []
    assert list(losses(old["status"], new["status"], "exit_status", CORRECTED[release])) == []


@pytest.mark.parametrize("release", RELEASES)
def test_a_capture_still_shows_its_board(release, tmp_path):
    work = unpack(FOLDER / release / "stored.zip", tmp_path, has_home=False)
    captures = sorted(tmp_path.glob("captures/*"))
    assert captures

    for capture in captures:
        system = json.loads((capture / "capture.json").read_text())["system"]
        new = json.loads(work.run("edgebench_agent info --format json", sysroot=capture).stdout)

        old = {name: system[name] for name in BOARD_FACTS if name in system}
        assert list(losses(old, new, "system", CORRECTED[release])) == []
        assert system.keys() - {"torch", "cuda"} <= new.keys()
