import contextlib
import getpass
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from edgebench.store.store import open_store
from tests.support.programs import (
    CONTROLLER,
    SERVICES,
    background,
    call,
    eventually,
    is_running,
    write_plan,
    written_pid,
)
from tests.support.sshd import ADDRESSES, BIN, make_key, public_key

TRIVIAL = "benchmarks: [{workload: command, run: 'true', budget: 30ms}]"
RELAY = """
import os, select, socket, sys
open(sys.argv[3], "w").write(str(os.getpid()))
link = socket.create_connection((sys.argv[1], sys.argv[2]))
while True:
    source = select.select([0, link.fileno()], [], [])[0][0]
    if not (data := os.read(source, 65536)):
        break
    link.sendall(data) if source == 0 else (sys.stdout.buffer.write(data), sys.stdout.flush())
"""


@pytest.fixture
def run_on(tmp_path):
    def run_on(config, *options, host="a", status=0, plan=TRIVIAL, env=None):
        arguments = "run", write_plan(tmp_path, plan), "-F", config, "-H", host, "--format", "json", *options
        return json.loads(call(CONTROLLER, *arguments, status=status, env=env).stdout)["hosts"][0]

    return run_on


@pytest.mark.parametrize(
    ("known_hosts", "said"),
    [
        ("", "is not in known_hosts. Check and accept it once with: ssh -F"),
        ("{name} {other}", "its host key has changed"),
        ("{name} {real}\n@revoked * {real}", "its host key is revoked in"),
        ("*,!{name},!127.0.1.1 {real}", "is not in known_hosts"),
        ("@cert-authority * {real}", "only through a certificate authority"),
    ],
)
def test_an_unverified_host_gets_no_login_and_known_hosts_stays_as_it_was(fleet, tmp_path, run_on, known_hosts, said):
    keys = {"real": public_key(fleet.folder / "host_key"), "other": make_key(tmp_path / "other")}
    content = known_hosts.format(name=f"[127.0.1.1]:{fleet.port}", **keys)
    logins = (fleet.folder / "sshd.log").read_text().count("Accepted")
    host = run_on(fleet.config(tmp_path, known_hosts=content), status=1)
    assert host["status"] == "unreachable"
    assert said in host["error"]
    assert (fleet.folder / "sshd.log").read_text().count("Accepted") == logins
    assert (tmp_path / "known_hosts").read_text() == content + "\n"


def test_a_host_known_only_by_its_hashed_name_and_rsa_key(fleet, tmp_path, run_on):
    line = f"[127.0.1.1]:{fleet.port} {public_key(fleet.folder / 'host_key_rsa')}"
    config = fleet.config(tmp_path, known_hosts=f"@cert-authority *.example {make_key(tmp_path / 'ca')}\n{line}")
    subprocess.run([BIN / "ssh-keygen", "-H", "-f", tmp_path / "known_hosts"], check=True, capture_output=True)
    assert "127.0.1.1" not in (tmp_path / "known_hosts").read_text()
    assert run_on(config)["status"] == "ok"


@pytest.mark.parametrize(("passphrase", "advice"), [("", "ssh-copy-id"), ("a passphrase", "load it with ssh-add")])
def test_a_key_that_does_not_get_in_is_explained(fleet, tmp_path, run_on, passphrase, advice):
    make_key(tmp_path / "mine", passphrase=passphrase)
    assert advice in run_on(fleet.config(tmp_path, f"IdentityFile {tmp_path}/mine"), status=1)["error"]


def test_a_key_in_the_ssh_agent(fleet, tmp_path, run_on):
    shutil.copy(fleet.folder / "id.pub", tmp_path)
    environment = {"SSH_AUTH_SOCK": str(tmp_path / "agent")}
    with background([BIN / "ssh-agent"], "-D", "-a", tmp_path / "agent"):
        eventually((tmp_path / "agent").exists)
        call([BIN / "ssh-add"], fleet.folder / "id", env=environment)
        assert run_on(fleet.config(tmp_path, f"IdentityFile {tmp_path}/id"), env=environment)["status"] == "ok"


def test_an_address_with_user_and_port_and_no_openssh_on_the_controller(fleet, tmp_path, run_on):
    config = fleet.config(tmp_path, "Port 1")
    host = f"{getpass.getuser()}@{ADDRESSES['b']}:{fleet.port}"
    assert (
        run_on(config, host=host)["status"] == run_on(config, host=host, env={"PATH": str(tmp_path)})["status"] == "ok"
    )


def test_a_jump_host_is_used_and_its_failure_named(fleet, tmp_path, run_on):
    assert run_on(fleet.config(tmp_path, "Host a", "ProxyJump b"))["status"] == "ok"
    assert "the proxy failed" in run_on(fleet.config(tmp_path, "Host a", "ProxyJump down"), status=1)["error"]


def test_a_missing_python_is_explained_and_its_name_stays_text(fleet, tmp_path, run_on):
    host = run_on(fleet.config(tmp_path), "--python", f"~/no such; touch {tmp_path}/injected", status=1)
    assert host["status"] == "failed"
    assert "Name the host's Python with --python" in host["error"]
    assert not (tmp_path / "injected").exists()


def test_a_python_38_device_with_its_own_torch(fleet, tmp_path, run_on):
    (fleet.data_home("c").parent / "old python").symlink_to(SERVICES / "oldest")
    plan = "{defaults: {budget: 30ms}, benchmarks: [{workload: matmul, size: 64}, {workload: pinn, points: 20}]}"
    host = run_on(fleet.config(tmp_path), "--python", "~/old python/bin/python", host="c", plan=plan)
    assert (host["system"]["python"][:3], host["system"]["torch"][:4]) == ("3.8", "1.11")
    assert [case["status"] for case in host["cases"]] == ["ok", "ok"]


def test_a_damaged_agent_on_the_device_is_replaced(fleet, tmp_path, run_on):
    run_on(fleet.config(tmp_path))
    (bundle,) = fleet.data_home("a").glob("agents/*.pyz")
    whole = bundle.read_bytes()
    bundle.write_bytes(whole[:1000])
    assert run_on(fleet.config(tmp_path))["status"] == "ok"
    assert bundle.read_bytes() == whole


@contextlib.contextmanager
def held_run(fleet, folder, *config_lines):
    """A run whose first case is done, and whose second waits for the file `go`."""
    plan = f"""
        benchmarks:
          - {{workload: command, run: 'true', sustain: 50ms}}
          - workload: command
            run: echo $PPID > {folder}/worker; until [ -e {folder}/go ]; do sleep 0.02; done
            sustain: 50ms
    """
    arguments = (
        "run",
        write_plan(folder, plan),
        "-F",
        fleet.config(folder, *config_lines),
        "-H",
        "b",
        "--format",
        "json",
    )
    with background(CONTROLLER, *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        try:
            yield run, written_pid(folder / "worker")
        finally:
            (folder / "go").touch()


def outcome(run):
    result = json.loads(run.stdout.read())
    return result["run"], result["hosts"][0]["status"], [case["status"] for case in result["hosts"][0]["cases"]]


def test_after_a_break_the_journal_is_followed_again_and_arrives_whole(fleet, tmp_path):
    (tmp_path / "relay.py").write_text(RELAY)
    with held_run(fleet, tmp_path, f"ProxyCommand {sys.executable} {tmp_path}/relay.py %h %p {tmp_path}/relay") as (
        run,
        _,
    ):
        os.kill(written_pid(tmp_path / "relay"), signal.SIGKILL)
        eventually(lambda: "reconnecting" in run.stderr.readline())
        (tmp_path / "go").touch()
        run_id, *statuses = outcome(run)
    assert statuses == ["ok", ["ok", "ok"]]
    with open_store() as store:
        assert store.journal(run_id, "b") == (fleet.data_home("b") / "runs" / run_id / "journal.jsonl").read_bytes()


def test_the_run_belongs_to_the_device(fleet, tmp_path):
    with held_run(fleet, tmp_path) as (run, _):
        run.kill()
        run.wait()
    (listed,) = json.loads(call(CONTROLLER, "runs", "--format", "json").stdout)
    journal = fleet.data_home("b") / "runs" / listed["run"] / "journal.jsonl"
    eventually(lambda: '{"type":"end","status":"ok"' in journal.read_text())


def test_ctrl_c_cancels_on_the_host_and_keeps_what_is_done(fleet, tmp_path):
    with held_run(fleet, tmp_path) as (run, worker):
        run.send_signal(signal.SIGINT)
        assert outcome(run)[1:] == ("cancelled", ["ok", "pending"])
        assert not is_running(worker)


def test_a_dead_supervisor_is_a_lost_host_with_its_finished_cases(fleet, tmp_path):
    with held_run(fleet, tmp_path) as (run, worker):
        os.kill(int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(worker)])), signal.SIGKILL)
        assert outcome(run)[1:] == ("lost", ["ok", "pending"])
        eventually(lambda: not is_running(worker))
