"""The fused kernels through real releases of NVRTC, which compile with no GPU. Each is a download of 20 to 90 MB."""

import json
import sys

import pytest

from tests.support.programs import SERVICES, call

# As if torch were installed beside the wheel, and were built for its CUDA.
COMPILE = """
import json, re, sys, torch
from edgebench_agent.workloads.pinn.fused import compile_kernels
torch.__file__, torch.version.cuda = f"{sys.argv[1]}/torch/__init__.py", sys.argv[2]
def target(image):
    if image[1:4] != b"ELF":
        return "PTX for " + re.search(r"target (\\w+)", image.decode())[1]
    # The header's flags hold it, a byte later since version 8 of the format.
    return f"sm_{image[48 + (image[8] >= 8)]}"
print(json.dumps([target(compile_kernels(tuple(map(int, one.split("."))))) for one in sys.argv[3:]]))
"""


@pytest.mark.parametrize(
    ("package", "version", "targets"),
    [
        ("nvidia-cuda-nvrtc-cu11", "11.7.99", {"6.1": "sm_61", "7.2": "sm_72", "8.7": "sm_87", "8.9": "sm_86"}),
        ("nvidia-cuda-nvrtc-cu12", "12.6.77", {"8.9": "sm_89", "12.0": "PTX for sm_90"}),
        ("nvidia-cuda-nvrtc", "13.0.88", {"7.5": "sm_75", "11.0": "sm_110", "12.1": "sm_121", "12.9": "sm_121"}),
    ],
)
def test_each_release_compiles_for_the_nearest_architecture_that_it_has(package, version, targets):
    folder = SERVICES / f"nvrtc-{version}"
    if not folder.exists():
        call([sys.executable, "-m", "pip"], "install", "--no-deps", "--target", folder, f"{package}=={version}")
    said = call([sys.executable, "-c", COMPILE], folder, version, *targets).stdout
    assert json.loads(said) == list(targets.values())
