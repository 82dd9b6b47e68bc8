"""A user's own type checker sees the API. With no cache, it reads most of both packages."""

import sys

from tests.support.programs import call

SCRIPT = """
import edgebench

def show(host: str, progress: edgebench.Progress) -> float:
    return progress.ratio

try:
    result: edgebench.Result = edgebench.run("quick", hosts=["a"], progress=show)
except edgebench.Error:
    raise
ratio: float | None = edgebench.compare(result).rows[0].ratio
edgebench.run(label=3)
edgebench.laod()
"""


def test_mypy_finds_a_users_two_mistakes_and_no_others(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    said = call([sys.executable, "-m", "mypy"], "--strict", "script.py", status=1, cwd=tmp_path).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error:" in line] == ["12", "13"], said
