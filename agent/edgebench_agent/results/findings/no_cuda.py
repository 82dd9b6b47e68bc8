"""A GPU that torch cannot use, so that the CPU was measured in its place."""

from __future__ import annotations

from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.devices.nvidia.cuda_support import why_no_cuda


def find(evidence: Evidence) -> Finding | None:
    reason = why_no_cuda(evidence.system) if evidence.case.device == "cpu" else None
    return Finding("torch-without-cuda", reason) if reason else None
