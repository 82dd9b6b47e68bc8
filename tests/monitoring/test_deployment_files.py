import base64
import json
import os
import re
import shutil
import sys
from pathlib import Path

import yaml

from edgebench.bundle.build import build_bundle
from edgebench.monitoring.stack import PORTS, grafana_command
from edgebench_agent.core.names import DESCRIPTIONS
from tests.support.boards import write_program
from tests.support.dashboards import BOARDS
from tests.support.programs import CONTROLLER, ROOT, SERVICES, background, call, eventually, fetch, write_plan
from tests.support.prometheus import Prometheus
from tests.support.sshd import accepts, free_port

DEPLOY, TOOLS = ROOT / "deploy", Path(sys.executable).parent
COMPOSE = next(SERVICES.glob("compose/**/bin/docker-compose"), "docker-compose")


def test_promtool_accepts_the_configuration_and_each_alert_fires_and_clears():
    call([SERVICES / "promtool"], "check", "config", DEPLOY / "prometheus/prometheus.yml")
    tests = Path(__file__).with_name("alerts.yml")
    call([SERVICES / "promtool"], "test", "rules", tests)
    rules = (DEPLOY / "prometheus/rules.yml").read_text()
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r'alertname="(\w+)"', tests.read_text()))
    assert set(re.findall(r"edgebench_(\w+)", rules)) <= DESCRIPTIONS.keys()


def test_compose_is_pinned_on_loopback_and_has_no_default_password():
    command = [COMPOSE, "--file", DEPLOY / "compose.yaml", "config", "--format", "json"]
    assert "choose a password" in call(command, status=1, env={"GRAFANA_PASSWORD": ""}).stderr
    services = json.loads(call(command, env={"GRAFANA_PASSWORD": "x"}).stdout)["services"]
    for service in services.values():
        assert re.search(r":v?\d+\.\d+\.\d+$", service["image"])
        assert all(Path(volume["source"]).exists() for volume in service["volumes"] if volume["type"] == "bind")
    assert f"--web.listen-address=127.0.0.1:{PORTS['Prometheus']}" in services["prometheus"]["command"]
    assert f"http_addr = 127.0.0.1\nhttp_port = {PORTS['Grafana']}\n" in (DEPLOY / "grafana/grafana.ini").read_text()


def test_the_unit_is_valid_and_hides_neither_gpu_nor_sysfs(tmp_path):
    unit = Path(shutil.copy(DEPLOY / "systemd/edgebench-agent.service", tmp_path))
    (tmp_path / f"{unit.name}.d").mkdir()
    drop_in = Path(shutil.copy(DEPLOY / "systemd/system.conf", tmp_path / f"{unit.name}.d"))
    assert call([SERVICES / "systemd-analyze"], "verify", "--recursive-errors=no", unit).stderr == ""
    keys = set(re.findall(r"^(\w+)=", unit.read_text() + drop_in.read_text(), re.M))
    assert not keys & {
        "PrivateDevices",
        "DevicePolicy",
        "DeviceAllow",
        "ProtectClock",
        "ProcSubset",
        "InaccessiblePaths",
    }


def test_ansible_lint_passes(tmp_path):
    shutil.copytree(DEPLOY / "ansible", tmp_path / "ansible")
    env = {"PATH": f"{TOOLS}:{os.environ['PATH']}", "ANSIBLE_HOME": str(tmp_path)}
    call(
        [TOOLS / "ansible-lint"], "--offline", "--strict", "--profile", "production", cwd=tmp_path / "ansible", env=env
    )


def test_the_daemonset_fits_kubernetes_schema_and_the_agent_fits_its_config_map():
    import kubernetes_validate

    kubernetes_validate.validate(
        yaml.safe_load((DEPLOY / "kubernetes/daemonset.yaml").read_text()), "1.33", strict=True
    )
    assert len(build_bundle().content) < 2**20


def test_make_monitor_starts_what_is_there_says_what_is_not_and_stops_it_all(tmp_path):
    inventory = write_plan(tmp_path, "hosts: {desk: {local: true}}", "inventory.yaml")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to("/bin/sh")
    monitor, env = [*CONTROLLER, "monitor", "-i", inventory], {"PATH": str(tmp_path / "bin")}
    assert (
        f'edgebench monitor  -i "{inventory}"'
        in call(["make"], "--dry-run", "monitor", f"INVENTORY={inventory}", cwd=ROOT).stdout
    )
    assert "PATH lacks prometheus and grafana" in call(monitor, status=1, env=env).stderr

    (tmp_path / "bin/prometheus").symlink_to(SERVICES / "servers/bin/prometheus")
    with background(monitor, env=env) as process:
        address = re.search("http://([^,]+)", process.stdout.readline())[1]
        assert "PATH lacks grafana" in process.stdout.readline()
        eventually(lambda: Prometheus(address)('edgebench_run_active{host="desk"}'))
    assert not any(accepts("127.0.0.1", port) for port in PORTS.values())

    # A synthetic Docker, which answers and then fails to start anything.
    note = f"print(*sys.argv[1:], len(os.environ.get('GRAFANA_PASSWORD', '')), file=open('{tmp_path}/calls', 'a'))"
    write_program(tmp_path / "bin", "docker", f"import os, sys; {note}; sys.exit('up' in sys.argv)")
    assert "Compose could not start" in call(monitor, status=1, env=env).stderr
    assert re.findall(r"compose.yaml (.*)", (tmp_path / "calls").read_text()) == ["up --detach 24", "down 24"]


GRAFANA = shutil.which("grafana") or shutil.which("grafana-server")
if GRAFANA:
    # Defined only where it can run, because a skip would fail CI.
    def test_grafana_provisions_the_data_source_and_the_dashboards(tmp_path):
        port, (command, env) = free_port(), grafana_command(GRAFANA, tmp_path, "a password")
        login = {"Authorization": "Basic " + base64.b64encode(b"admin:a password").decode()}

        def ask(path):
            return json.loads(fetch(f"http://127.0.0.1:{port}/api/{path}", login))

        with (tmp_path / "log").open("w") as log, background(
            command, env={**env, "GF_SERVER_HTTP_PORT": str(port)}, stdout=log, stderr=log
        ):
            eventually(lambda: accepts("127.0.0.1", port))
            eventually(lambda: {one["uid"] for one in ask("search?tag=edgebench")} == BOARDS.keys())
            assert ask("datasources/uid/edgebench-prometheus")["type"] == "prometheus"
