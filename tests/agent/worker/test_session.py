import weakref

from edgebench_agent.runtimes.registry import TORCH
from edgebench_agent.worker.session import Session
from edgebench_agent.workloads.matmul import task


def test_a_case_is_freed_before_the_next_is_built(tmp_path, monkeypatch):
    operands, alive_at_build, build = [], [], task.build

    def watched(params, context):
        alive_at_build.append(sum(operand() is not None for operand in operands))
        built = build(params, context)
        operands.append(weakref.ref(built.run.args[0]))
        return built

    monkeypatch.setattr(task, "build", watched)
    session = Session(tmp_path)
    session.start(TORCH.name, TORCH.package)
    case = {
        "package": task.__package__,
        "params": {"dtype": "fp32", "size": 8},
        "device": "cpu",
        "memo": {},
        "secrets": {},
    }
    case.update(timeout_seconds=60, inherits_environment=False, runs_users_code=False)
    for index in (0, 1, 0, 0, 1):
        session.lead_in({**case, "index": index}, 1, 0)
    assert alive_at_build == [0, 0, 0, 0]
    assert operands[-1]() is not None
