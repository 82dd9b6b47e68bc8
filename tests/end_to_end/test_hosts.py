"""Finding a Python and a torch on hosts as they come."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.boards import write_board, write_program
from tests.support.programs import CONTROLLER, SERVICES, call, eventually, write_plan, written_pid
from tests.support.runs import held_plan, parent_of, processes_at_home_in
from tests.support.sshd import running_fleet
from tests.support.terminal import on_terminal

MATMUL = "benchmarks: [{workload: matmul, size: 64, budget: 30ms}]"


def survey(config, folder, entry, status=0):
    inventory = write_plan(folder, json.dumps({"hosts": {"a": entry}}), "inventory.yaml")
    return json.loads(
        call(CONTROLLER, "hosts", "-F", config, "-i", inventory, "--format", "json", status=status).stdout
    )[0]


def path_with(folder, **programs):
    """A PATH that has a shell, and these."""
    folder.mkdir()
    for name, target in {"sh": "/bin/sh", **programs}.items():
        (folder / name).symlink_to(target)
    return str(folder)


def synthetic_torch(prefix, version, cuda):
    """An environment whose torch cannot be imported, and leaves a mark if that is tried."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    (site,) = prefix.glob("lib/python*/site-packages")
    (site / "torch").mkdir()
    (site / "torch/version.py").write_text(f"__version__ = {version!r}\ncuda: str = {cuda!r}\n")
    (site / "torch/__init__.py").write_text(f"open({str(prefix / 'imported')!r}, 'w')\nraise OSError('no libcudnn')")


def test_a_missing_python_is_explained_and_its_name_stays_text(fleet, tmp_path, run_on):
    host = run_on(fleet.config(tmp_path), "--python", f"~/no such; touch {tmp_path}/injected", status=1)
    assert host["status"] == "failed"
    assert "Name the host's Python with --python" in host["error"]
    assert not (tmp_path / "injected").exists()


def test_python_36_is_explained_or_passed_over(fleet, tmp_path, run_on):
    old = SERVICES / "bare36/bin/python3"
    error = run_on(fleet.config(tmp_path), "--python", old, status=1)["error"]
    assert "is Python 3.6, and the agent needs 3.8 or later" in error
    path = path_with(tmp_path / "bin", python3=old, **{"python3.8": SERVICES / "bare38/bin/python3"})
    assert run_on(fleet.config(tmp_path), host={"env": {"PATH": path}})["status"] == "ok"


def test_a_python_38_device_with_its_own_torch_is_found_and_runs_quick(fleet, tmp_path):
    (tmp_path / "old home/miniforge3/envs").mkdir(parents=True)
    (tmp_path / "old home/miniforge3/envs/ml").symlink_to(SERVICES / "oldest")
    path = path_with(tmp_path / "bin", python3=SERVICES / "bare38/bin/python3")
    entry = {"address": "c", "env": {"HOME": str(tmp_path / "old home"), "PATH": path}}
    inventory = write_plan(tmp_path, json.dumps({"hosts": {"old": entry}}), "inventory.yaml")
    done = call(CONTROLLER, "run", "quick", "-F", fleet.config(tmp_path), "-i", inventory, "--format", "json")
    (host,) = json.loads(done.stdout)["hosts"]
    assert (host["system"]["python"][:3], host["system"]["torch"][:4]) == ("3.8", "1.11")
    assert {case["workload"] for case in host["cases"] if case["status"] == "ok"} >= {"matmul", "pinn"}


def test_on_a_jetson_the_torch_with_cuda_is_preferred_and_a_broken_one_passed_over(fleet, tmp_path, run_on):
    synthetic_torch(tmp_path / "user/a-cpu", "2.8.0+cpu", None)
    synthetic_torch(tmp_path / "user/work/.venv", "2.5.0a0+nv24.08", "12.6")
    env = {"HOME": str(tmp_path / "user"), "EDGEBENCH_SYSROOT": str(write_board(tmp_path / "root", "agx_orin_r36"))}
    found = survey(fleet.config(tmp_path), tmp_path, {"env": env})
    assert found["system"]["python_path"] == f"{tmp_path}/user/work/.venv/bin/python3"
    assert not any("CUDA" in fix for fix in found["fixes"])
    assert "2.8.0+cpu" in [one.get("torch") for one in found["pythons"]]
    assert not list(tmp_path.glob("user/**/imported"))

    named = survey(fleet.config(tmp_path), tmp_path, {"env": env, "python": "~/a-cpu/bin/python3"})
    assert "has no CUDA, although Jetson AGX Orin" in named["fixes"][0]

    host = run_on(fleet.config(tmp_path), host={"env": env}, plan=MATMUL)
    assert (tmp_path / "user/work/.venv/imported").exists()
    assert host["system"]["python_path"] == f"{fleet.folder}/python/bin/python3"


def test_the_table_has_a_row_for_each_host_and_says_what_to_fix(fleet, tmp_path):
    entries = {"a": None, "down": None, "b": {"python": str(SERVICES / "bare38/bin/python3")}}
    inventory = write_plan(tmp_path, json.dumps({"hosts": entries}), "inventory.yaml")
    said = call(CONTROLLER, "hosts", "-F", fleet.config(tmp_path), "-i", inventory, status=1).stdout
    assert [line.split()[:2] for line in said.splitlines()[1:4]] == [["a", "ok"], ["down", "unreachable"], ["b", "ok"]]
    assert "Connection refused" in " ".join(said.split())
    assert "has no torch" in " ".join(said.split())


def test_other_shells(tmp_path, run_on):
    shells = {"a": SERVICES / "shells/bin/fish", "b": SERVICES / "shells/bin/zsh", "c": "/usr/sbin/nologin"}
    awkward = """it's "$HOME" `id` \\ ; é"""
    plan = json.dumps(
        {"benchmarks": [{"workload": "command", "run": f'printf %s "$A" > {tmp_path}/seen', "budget": "10ms"}]}
    )
    with running_fleet(tmp_path, shells=shells) as fleet:
        for host in ("a", "b"):
            run_on(fleet.config(tmp_path), host={"address": host, "env": {"A": host + awkward}}, plan=plan)
            assert (tmp_path / "seen").read_text() == host + awkward
        assert "account is currently not available" in run_on(fleet.config(tmp_path), host="c", status=1)["error"]


ENGINE = """
import os, subprocess, sys
# Like a container engine's client: killing it leaves the container, which has its own files, pids and clock.
inside = 'mount -t tmpfs none "$EDGEBENCH_HOME" && cd / && exec "$@"'
isolated = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--time", "--monotonic", "5000"]
env = {**os.environ, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1", "INSIDE": "yes"}
command = [*isolated, "sh", "-c", inside, "-", *sys.argv[1:]]
sys.exit(subprocess.run(command, env=env, start_new_session=True).returncode)
"""
MODEL = """
import ctypes, os

def build(device):
    assert os.environ["INSIDE"] and not os.listdir(os.environ["EDGEBENCH_HOME"])
    assert open("data/weights").read() == "42"
    return lambda: None

def hang(device):
    # Holds the interpreter lock, so that the worker cannot end itself.
    ctypes.PyDLL(None).sleep(600)
"""


@pytest.fixture
def container(tmp_path):
    write_program(tmp_path / "bin", "engine", ENGINE)
    (tmp_path / "tmp").mkdir()
    return {"worker": f"TMPDIR={tmp_path}/tmp {tmp_path}/bin/engine python3"}


@pytest.mark.slow
def test_a_worker_in_a_container_gets_its_code_and_files_and_ends_on_a_timeout(fleet, tmp_path, run_on, container):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/weights").write_text("42")
    (tmp_path / "model.py").write_text(MODEL)
    plan = """
        defaults: {budget: 100ms}
        benchmarks:
          - {workload: python, file: model.py, files: [data]}
          - {workload: python, file: model.py, function: hang, timeout: 1s}
          - {workload: command, run: 'test -n "$INSIDE"'}
    """
    host = run_on(fleet.config(tmp_path), host=container, plan=plan, status=1)
    assert [case["status"] for case in host["cases"]] == ["ok", "failed", "ok"]
    assert "timeout" in host["cases"][1]["reason"]
    assert host["cases"][0]["telemetry"]
    assert host["system"]["environment"]["TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"] == "1"
    eventually(lambda: not processes_at_home_in(fleet.home("a")), 20)
    assert not list((tmp_path / "tmp").glob("edgebench-*"))


@pytest.mark.slow
def test_cancel_ends_a_container(fleet, tmp_path, container):
    plan = write_plan(tmp_path, f"benchmarks: [{{workload: command, run: 'touch {tmp_path}/began; sleep 600'}}]")
    inventory = write_plan(tmp_path, json.dumps({"hosts": {"a": container}}), "inventory.yaml")
    call(CONTROLLER, "run", plan, "-F", fleet.config(tmp_path), "-i", inventory, "--detach")
    eventually((tmp_path / "began").exists)
    assert "cancelled" in call(CONTROLLER, "cancel").stdout
    eventually(lambda: not processes_at_home_in(fleet.home("a")), 20)


def test_a_worker_command_that_fails_is_explained(fleet, tmp_path, run_on):
    entry = {"worker": "no-such-engine run python3"}
    assert "no-such-engine" in run_on(fleet.config(tmp_path), host=entry, status=1)["error"]
    assert "no-such-engine" in survey(fleet.config(tmp_path), tmp_path, entry)["fixes"][0]


def login_with(fleet, folder, programs):
    """The environment of a session in which these programs stand in for systemd's."""
    for name, source in programs.items():
        write_program(folder / "bin", name, source)
    return {"PATH": f"{folder}/bin:{fleet.folder}/python/bin:/usr/bin:/bin", "XDG_SESSION_ID": "7", "USER": "me"}


def test_a_run_leaves_its_session_and_keeps_the_host_awake(fleet, tmp_path, run_on):
    note = f"import os, sys; print(*sys.argv[:4], file=open('{tmp_path}/calls', 'a'), flush=True)\n"
    programs = {
        "busctl": "print('b true')",
        "loginctl": f"'enable-linger' in open('{tmp_path}/calls').read() and print('Linger=yes')",
        "systemd-run": "os.execvp('env', ['env', 'SCOPE=own', *sys.argv[sys.argv.index('--') + 1:]])",
        "systemd-inhibit": "'sleep' in sys.argv[1] and sys.exit('denied'); os.execvp('cat', ['cat'])",
    }
    env = login_with(fleet, tmp_path, {name: note + source for name, source in programs.items()})
    (tmp_path / "root/run/systemd/system").mkdir(parents=True)
    check = f"test $SCOPE = own && until grep -q what=idle {tmp_path}/calls; do :; done"
    plan = f"benchmarks: [{{workload: command, budget: 10ms, timeout: 30s, run: '{check}'}}]"
    run_on(fleet.config(tmp_path), host={"env": {**env, "EDGEBENCH_SYSROOT": f"{tmp_path}/root"}}, plan=plan)
    assert "loginctl --no-ask-password enable-linger" in (tmp_path / "calls").read_text()
    eventually(lambda: not processes_at_home_in(fleet.home("a")), 20)


def test_detaching_waits_until_the_run_has_left_the_login(fleet, tmp_path):
    """Until systemd has made its scope, a logout would still end it."""
    slow_for_the_run = f"'works' in sys.argv or (time.sleep(3), open('{tmp_path}/in-scope', 'w'))"
    programs = {
        "busctl": "print('b true')",
        "loginctl": "print('Linger=yes')",
        "systemd-run": f"import os, sys, time; {slow_for_the_run}; os.execvp('env', sys.argv[sys.argv.index('--') :])",
    }
    env = login_with(fleet, tmp_path, programs)
    inventory = write_plan(tmp_path, json.dumps({"hosts": {"a": {"env": env}}}), "inventory.yaml")
    call(CONTROLLER, "run", held_plan(tmp_path), "-F", fleet.config(tmp_path), "-i", inventory, "--detach")
    was_in_scope = (tmp_path / "in-scope").exists()
    assert "cancelled" in call(CONTROLLER, "cancel").stdout
    assert was_in_scope


def test_a_run_that_logout_would_kill_is_not_promised(fleet, tmp_path):
    env = login_with(fleet, tmp_path, {"busctl": "print('b true')", "loginctl": "print('Linger=no')"})
    inventory = write_plan(tmp_path, json.dumps({"hosts": {"a": {"env": env}}}), "inventory.yaml")
    command = "run", held_plan(tmp_path), "-F", fleet.config(tmp_path), "-i", inventory, "--format", "json"
    refused = call(CONTROLLER, *command, "--detach", status=1)
    assert "none was started" in refused.stdout
    assert "sudo loginctl enable-linger me" in refused.stdout
    assert "goes on" not in refused.stderr
    assert not list(fleet.data_home("a").glob(f"runs/{json.loads(refused.stdout)['run']}*"))

    with on_terminal(CONTROLLER, *command) as terminal:
        supervisor = parent_of(written_pid(tmp_path / "worker"))
        terminal.type("\x03")
        terminal.answer("[g]o on?", "d")
        assert terminal.finish() == 1
    # As logind would.
    os.kill(supervisor, signal.SIGKILL)
    (host,) = json.loads(call(CONTROLLER, "attach", "--format", "json", status=1).stdout)["hosts"]
    assert (host["status"], host["cases"][0]["status"]) == ("lost", "ok")
    assert "Logging out ends this user's processes" in host["error"]
    eventually(lambda: not processes_at_home_in(fleet.home("a")), 20)
