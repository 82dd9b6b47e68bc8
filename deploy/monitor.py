"""Starts the relay, Prometheus and Grafana, and stops them all on Ctrl-C. Its arguments go to `edgebench serve`."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from edgebench_agent.home import data_folder

HERE = Path(__file__).resolve().parent
PORTS = {"The relay": 19401, "Prometheus": 19402, "Grafana": 19403}
_START_SECONDS = 300


def main(relay_arguments: list[str]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name, port in PORTS.items():
        if _is_listening(port):
            sys.exit(f"{name} needs port {port}, which is taken. Is another 'make monitor' running?")
    folder = data_folder("monitor")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        compose = _compose()
        programs = {} if compose else _programs(folder)
        # On the terminal, where it may ask for passwords.
        running = {"The relay": _start(stack, [sys.executable, "-m", "edgebench", "serve", *relay_arguments], {})}
        _wait_for("The relay", running["The relay"], "above")
        if compose:
            command = [*compose, "--file", str(HERE / "compose.yaml")]
            env = {"GRAFANA_PASSWORD": _password(folder)}
            stack.callback(subprocess.run, [*command, "down"], env={**os.environ, **env})
            if subprocess.run([*command, "up", "--detach"], env={**os.environ, **env}).returncode:
                sys.exit("Compose could not start Prometheus and Grafana. Its message is above.")
            for name in ("Prometheus", "Grafana"):
                _wait_for(
                    name, running["The relay"], f"in '{' '.join(compose)} logs'. Docker Desktop needs host networking"
                )
        for name, (command, env) in programs.items():
            log = folder / f"{name.lower()}.log"
            running[name] = _start(stack, command, env, log)
            _wait_for(name, running[name], f"in {log}")
        print(f"Prometheus: http://127.0.0.1:{PORTS['Prometheus']}")
        if compose or "Grafana" in programs:
            print(f"Grafana: http://127.0.0.1:{PORTS['Grafana']} (user admin, password in {folder / 'password'})")
        print("Ctrl-C stops them.", flush=True)
        while not (ended := [name for name, process in running.items() if process.poll() is not None]):
            time.sleep(1)
        sys.exit(f"{ended[0]} has stopped. The logs are in {folder}.")


def _compose() -> list[str] | None:
    def works(*command: str) -> bool:
        return bool(shutil.which(command[0])) and subprocess.run(command, capture_output=True).returncode == 0

    if not works("docker", "info"):
        return None
    return next(
        (command for command in (["docker", "compose"], ["docker-compose"]) if works(*command, "version")), None
    )


def _programs(folder: Path) -> dict[str, tuple[list[str], dict[str, str]]]:
    prometheus, grafana = shutil.which("prometheus"), shutil.which("grafana") or shutil.which("grafana-server")
    missing = " and ".join(name for name, path in (("prometheus", prometheus), ("grafana", grafana)) if not path)
    advice = f"Docker with compose is not running, and PATH lacks {missing}. Start Docker, or install {missing}."
    if not prometheus:
        sys.exit(advice)
    options = [f"--config.file={HERE}/prometheus/prometheus.yml", f"--storage.tsdb.path={folder}/prometheus"]
    options += ["--storage.tsdb.retention.time=90d", f"--web.listen-address=127.0.0.1:{PORTS['Prometheus']}"]
    found = {"Prometheus": ([prometheus, *options], {})}
    if grafana:
        found["Grafana"] = grafana_command(grafana, folder, _password(folder))
    else:
        print(f"There will be no dashboards: {advice}", flush=True)
    return found


def grafana_command(program: str, folder: Path, password: str) -> tuple[list[str], dict[str, str]]:
    prefix = Path(program).resolve().parent.parent
    homes = (prefix, prefix / "share/grafana", Path("/usr/share/grafana"))
    home = next((home for home in homes if (home / "conf/defaults.ini").exists()), prefix)
    command = [program, *["server"] * (Path(program).name == "grafana")]
    env = {f"GF_PATHS_{part}": str(folder / "grafana" / part.lower()) for part in ("DATA", "LOGS", "PLUGINS")}
    env |= {
        "GF_PATHS_PROVISIONING": str(HERE / "grafana"),
        "EDGEBENCH_DASHBOARDS": str(HERE.parent / "dashboards/json"),
    }
    env["GF_SECURITY_ADMIN_PASSWORD"] = password
    return [*command, f"--homepath={home}", f"--config={HERE}/grafana/grafana.ini"], env


def _password(folder: Path) -> str:
    """Grafana takes it at its first start only, so it is kept."""
    path = folder / "password"
    if not path.exists():
        path.touch(0o600)
        path.write_text(secrets.token_urlsafe(18) + "\n")
    return path.read_text().strip()


def _start(
    stack: contextlib.ExitStack, command: list[str], env: dict[str, str], log: Path | None = None
) -> subprocess.Popen[bytes]:
    output = log and stack.enter_context(log.open("w"))
    process = stack.enter_context(subprocess.Popen(command, env={**os.environ, **env}, stdout=output, stderr=output))
    stack.callback(process.terminate)
    return process


def _wait_for(name: str, process: subprocess.Popen[bytes], where: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not _is_listening(PORTS[name]):
        if process.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"{name} did not start. The reason is {where}.")
        time.sleep(0.1)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    main(sys.argv[1:])
