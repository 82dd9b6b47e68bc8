"""Real devices' output, from the folder that EDGEBENCH_CAPTURES names. It is not part of this repository."""

import os
import re
from pathlib import Path

import pytest


@pytest.fixture
def capture():
    """A file's numbered capture, or with no number the whole file."""

    def read(file, number=None):
        text = Path(os.environ["EDGEBENCH_CAPTURES"], file).read_text()
        return text if number is None else re.split(r"^### \d+:.*\n", text, flags=re.M)[number]

    return read
