"""A GPU that torch cannot use, so that the CPU was measured in its place."""

from __future__ import annotations

from edgebench_agent.findings.evidence import Evidence
from edgebench_agent.hardware.cuda_support import why_no_cuda
from edgebench_agent.journal.result import Finding


def find(evidence: Evidence) -> Finding | None:
    reason = why_no_cuda(evidence.system) if evidence.case.device == "cpu" else None
    return Finding("torch-without-cuda", reason) if reason else None
