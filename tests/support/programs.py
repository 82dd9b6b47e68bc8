"""Running the product as its users do."""

import contextlib
import json
import os
import re
import subprocess
import sys
import textwrap
import time
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).resolve().parents[2]
SERVICES = ROOT / ".services"
AGENT = [sys.executable, "-m", "edgebench_agent"]
# On a loaded machine, a read may take longer than a sensor is given.
SENSOR_PATIENCE_SECONDS = 5
PATIENCE = f"""
from edgebench_agent.devices.sensors import guarded_reader, helper_process
guarded_reader.PATIENCE_SECONDS = guarded_reader.FIRST_PATIENCE_SECONDS = {SENSOR_PATIENCE_SECONDS}
helper_process.FIRST_LINE_SECONDS = helper_process._STALE_SECONDS = {SENSOR_PATIENCE_SECONDS}
"""
PATIENT_AGENT = [sys.executable, "-c", PATIENCE + "import edgebench_agent.__main__"]
CONTROLLER = [sys.executable, "-m", "edgebench"]


def call(program, *arguments, status=0, env=None, **options):
    done = subprocess.run(
        [*map(str, program), *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=400,
        env={**os.environ, **(env or {})},
        **(options if "input" in options else {"stdin": subprocess.DEVNULL, **options}),
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def write_plan(folder, text, name="plan.yaml"):
    (folder / name).write_text(textwrap.dedent(text))
    return folder / name


def run_plan(folder, text, status=0, env=None):
    """The host's result, from the agent's own command."""
    done = call(AGENT, "run", write_plan(folder, text), "--format", "json", status=status, env=env)
    return json.loads(done.stdout)["hosts"][0]


def private_home(folder):
    """For fixtures that outlive one test's own home."""
    return {"EDGEBENCH_HOME": str(folder / "home"), "EDGEBENCH_LOCK_DIR": str(folder)}


def only(cases, **wanted):
    found = [case for case in cases if wanted.items() <= {**case, **case["params"]}.items()]
    assert len(found) == 1, (wanted, [case["id"] for case in cases])
    return found[0]


def journal_records(home):
    lines = [line for file in sorted(home.glob("runs/*/journal.jsonl")) for line in file.read_text().split("\n")[:-1]]
    return [json.loads(line) for line in lines]


@contextlib.contextmanager
def background(program, *arguments, env=None, **options):
    process = subprocess.Popen(
        [*map(str, program), *map(str, arguments)],
        **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        text=True,
        env={**os.environ, **(env or {})},
    )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.communicate(timeout=20)
        finally:
            process.kill()


@contextlib.contextmanager
def exporter(program=AGENT, *options, env=None):
    """The URL that `serve` announces, whether the agent's or the controller's."""
    with background(program, "serve", "--listen", "127.0.0.1:0", *options, env=env) as process:
        said = [process.stderr.readline()]
        while not (announced := said[-1]).startswith("Serving"):
            assert announced, said
            said.append(process.stderr.readline())
        yield re.search(r"http\S+", announced)[0]


def fetch(url, headers=None, tls=None, seconds=20):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=seconds) as reply:
        return reply.read().decode()


def status_of(url, **options):
    try:
        fetch(url, **options)
    except urllib.error.HTTPError as error:
        with error:
            return error.code
    return 200


def parse_metrics(text):
    """Each metric's list of (labels, value), without the prefix."""
    found = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            found.setdefault(sample.name[len("edgebench_") :], []).append((sample.labels, sample.value))
    return found


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return answer


def written_pid(file):
    return int(eventually(lambda: file.exists() and file.read_text().strip()))


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def sample_metrics(env=None):
    return parse_metrics(call(PATIENT_AGENT, "sample", "--format", "prometheus", env=env).stdout)


def system_info(env=None):
    return json.loads(call(PATIENT_AGENT, "info", "--format", "json", env=env).stdout)


def findings_of(case):
    return {finding["code"]: finding["message"] for finding in case["findings"]}
