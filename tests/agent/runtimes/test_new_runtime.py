"""Runtimes that the package has never heard of, several to a plan."""

from dataclasses import replace

from edgebench_agent.plan.load import parse_plan
from edgebench_agent.run.foreground import run_here
from edgebench_agent.run.job import new_job
from edgebench_agent.runtimes.definition import Runtime
from edgebench_agent.workloads.registry import WORKLOADS

BACKEND = """
from edgebench_agent.runtimes.process.backend import ProcessBackend

class Own(ProcessBackend):
    timer_name = __package__

def describe():
    return {{"devices": [{{"device": name}} for name in {devices}]}}

def open_backend(device, inherits_environment, runs_users_code):
    return Own()
"""


def test_each_runtime_has_its_own_devices_and_timer_and_a_missing_one_costs_only_its_cases(tmp_path, monkeypatch):
    for name, devices in (("engine", ["dla:0", "dla:1"]), ("portable", ["cuda:0", "cpu"])):
        (tmp_path / name).mkdir()
        (tmp_path / name / "backend.py").write_text(BACKEND.format(devices=devices))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    runtimes = {name: Runtime(name, name) for name in ("engine", "absent", "portable")}
    workload = replace(WORKLOADS["command"], runtime=lambda params: runtimes[params["name"]])
    monkeypatch.setattr("edgebench_agent.workloads.command.WORKLOAD", workload)
    plan = b"benchmarks: [{workload: command, name: [engine, absent, portable], run: ':', budget: 30ms, device: gpus}]"

    (host,) = run_here(new_job(parse_plan(plan, tmp_path / "plan.yaml")), lambda progress: None).hosts

    assert [(case.device, case.status, case.details.get("timer")) for case in host.cases] == [
        ("dla:0", "ok", "engine"),
        ("dla:1", "ok", "engine"),
        ("gpus", "failed", None),
        ("cuda:0", "ok", "portable"),
    ]
    assert host.cases[2].reason.startswith("absent does not import in ")
    assert [one["device"] for one in host.system["devices"]] == ["dla:0", "dla:1", "cuda:0", "cpu"]
