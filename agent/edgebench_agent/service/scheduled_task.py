"""Windows' Task Scheduler. What schtasks prints is in the user's language, so only its exit status is used."""

from __future__ import annotations

import contextlib
import html
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from edgebench_agent.base.errors import EdgebenchError
from edgebench_agent.base.os.files import has_writer
from edgebench_agent.base.os.home import data_folder, data_home
from edgebench_agent.base.os.system import account_id
from edgebench_agent.service.files import Account, own_account
from edgebench_agent.service.launchers import Launcher, launcher_for
from edgebench_agent.service.start import AS_TASK

FORMAT = 1
_ENDING_SECONDS = 30
_NEEDS_ADMINISTRATOR = "needs an administrator: over SSH, or in a terminal opened with 'Run as administrator'."
# By default a task does not run on battery, and is ended after three days. RestartOnFailure does not cover a program
# that has started and then fails, so a second trigger fires each minute, and is ignored while the task runs.
_DEFINITION = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>edgebench exporter</Description></RegistrationInfo>
  <Triggers>
    {trigger}
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Owner">
      <UserId>{account}</UserId>
      <LogonType>{logon}</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Owner">
    <Exec><Command>{command}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


@dataclass(frozen=True)
class ScheduledTask:
    """It runs as this user: from the start of the system, or only while the user is signed in."""

    is_system: bool
    account: Account

    @property
    def log_hint(self) -> str:
        return f"{_log()}{'' if self.is_system else '; if nobody is signed in there as this user, use --system'}"

    def files(self, launcher: Launcher, variables: Mapping[str, str]) -> dict[Path, bytes]:
        task = {"is_system": self.is_system, "python": launcher.python, "log": str(_log()), "variables": {**variables}}
        return {_file(): json.dumps({"format": FORMAT, **task}).encode()}

    def installed_variables(self) -> dict[str, str]:
        task = _installed()
        return dict(task.get("variables", {})) if task.get("is_system") == self.is_system else {}

    def is_running(self) -> bool:
        return bool(self.installed_variables()) and _is_alive() and self.account.succeeds(*_schtasks("/Query"))

    def restart(self) -> None:
        self.stop()
        definition = data_folder("service") / "task.xml"
        definition.write_bytes(self._definition(Path(_installed()["python"])).encode("utf-16"))
        try:
            self.account.run(*_schtasks("/Create", "/XML", str(definition), "/F"))
        except EdgebenchError as error:
            raise EdgebenchError(f"{error} --system {_NEEDS_ADMINISTRATOR}" if self.is_system else str(error)) from None
        finally:
            definition.unlink()
        self.account.run(*_schtasks("/Run"))

    def stop(self) -> None:
        if not self.account.succeeds(*_schtasks("/Query")):
            return
        # Deleting ends nothing, and until then a trigger could start it again.
        self.account.run(*_schtasks("/Change", "/Disable"))
        self.account.succeeds(*_schtasks("/End"))
        self.account.run(*_schtasks("/Delete", "/F"))
        deadline = time.monotonic() + _ENDING_SECONDS
        while _is_alive() and time.monotonic() < deadline:
            time.sleep(0.1)

    def caveats(self) -> list[str]:
        return [] if self.is_system else ["it runs only while this user is signed in there. --system needs no sign-in."]

    def _definition(self, python: Path) -> str:
        # python.exe would open a window.
        windowless, account = python.with_name("pythonw.exe"), account_id()
        # A trigger for anyone's logon would need an administrator too.
        at_logon = f"<LogonTrigger><UserId>{account}</UserId></LogonTrigger>"
        return _DEFINITION.format(
            trigger="<BootTrigger/>" if self.is_system else at_logon,
            account=account,
            # S4U logs the user on with no password.
            logon="S4U" if self.is_system else "InteractiveToken",
            command=html.escape(f'"{windowless if windowless.exists() else python}"', quote=False),
            arguments=html.escape(subprocess.list2cmdline([str(_file().with_name("start.py")), AS_TASK]), quote=False),
        )


def require_rights_to_task() -> None:
    """One that was made with an administrator's rights may be closed to its own user without them."""
    succeeds = own_account().succeeds
    if _installed() and not succeeds(*_schtasks("/Change", "/Enable")) and succeeds(*_schtasks("/Query")):
        raise EdgebenchError(f"changing the installed task {_NEEDS_ADMINISTRATOR}")


def _schtasks(action: str, *options: str) -> list[str]:
    # All accounts share one list of names.
    return ["schtasks", action, "/TN", f"edgebench-agent-{account_id()}", *options]


def _file() -> Path:
    return launcher_for(is_system=False).archive.with_name("task.json")


def _log() -> Path:
    return data_home() / "service/exporter.log"


def _installed() -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_file().read_bytes()))
    return {}


def _is_alive() -> bool:
    """The exporter has its log open for as long as it lives."""
    log = Path(_installed().get("log") or _log())
    return log.exists() and has_writer(log)
