import getpass
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import (
    CONTROLLER,
    background,
    call,
    eventually,
    write_plan,
)
from tests.support.runs import TRIVIAL
from tests.support.shims import compile_shim
from tests.support.sshd import ADDRESSES, BIN, make_key, public_key, running_fleet
from tests.support.terminal import on_terminal


@pytest.mark.parametrize(
    ("known_hosts", "said"),
    [
        ("", "is not in known_hosts. Check and accept it once with: ssh -F"),
        ("{name} {other}", "its host key has changed"),
        ("{name} {real}\n@revoked * {real}", "its host key is revoked in"),
        ("*,!{name},!127.0.1.1 {real}", "is not in known_hosts"),
        ("@cert-authority * {real}", "is not in known_hosts"),
    ],
)
def test_an_unverified_host_gets_no_login_and_known_hosts_stays_as_it_was(fleet, tmp_path, run_on, known_hosts, said):
    keys = {"real": public_key(fleet.folder / "host_key"), "other": make_key(tmp_path / "other")}
    content = known_hosts.format(name=f"[127.0.1.1]:{fleet.port}", **keys)
    logins = fleet.log().count("Accepted")
    host = run_on(fleet.config(tmp_path, known_hosts=content), status=1)
    assert host["status"] == "unreachable"
    assert said in host["error"]
    assert fleet.log().count("Accepted") == logins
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
    assert (
        "the jump host down: cannot connect"
        in run_on(fleet.config(tmp_path, "Host a", "ProxyJump down"), status=1)["error"]
    )


def test_the_last_of_a_chain_of_jump_hosts_is_reached_through_the_others(fleet, tmp_path, run_on):
    before = fleet.log().count("Accepted")
    config = fleet.config(tmp_path, "Host a", f"ProxyJump b,{getpass.getuser()}@c:{fleet.port}")
    assert run_on(config)["status"] == run_on(config, env={"PATH": str(tmp_path)})["status"] == "ok"
    assert fleet.log().count("Accepted") == before + 6


def test_jump_hosts_in_a_circle_are_refused(fleet, tmp_path, run_on):
    config = fleet.config(tmp_path, "Host a", "ProxyJump b", "Host b", "ProxyJump c", "Host c", "ProxyJump b")
    assert "go round in a circle" in run_on(config, status=1)["error"]


def test_include_match_and_a_proxy_command(fleet, tmp_path, run_on):
    proxy = f"ProxyCommand ssh -F {tmp_path}/ssh_config -W %h:%p b"
    (tmp_path / "more").write_text(f"Match originalhost hidden\n HostName {ADDRESSES['c']} # note\n {proxy}\n")
    config = fleet.config(tmp_path, f"Include {tmp_path}/more")
    before = fleet.log().count("Accepted")
    assert run_on(config, host="hidden")["status"] == "ok"
    assert fleet.log().count("Accepted") == before + 2
    assert "Include line" in run_on(config, host="hidden", status=1, env={"PATH": str(tmp_path)})["error"]


@pytest.mark.parametrize(
    ("setting", "options", "accepted"),
    [("ask", ["--accept-new"], True), ("accept-new", [], True), ("no", [], True), ("yes", [], False)],
)
def test_a_new_key_is_appended_when_allowed(fleet, tmp_path, run_on, setting, options, accepted):
    config = fleet.config(tmp_path, f"StrictHostKeyChecking {setting}", "HashKnownHosts yes")
    (tmp_path / "known_hosts").write_text("# mine, with no newline")
    assert run_on(config, *options, status=int(not accepted))["status"] == ("ok" if accepted else "unreachable")
    kept, *added = (tmp_path / "known_hosts").read_text().splitlines()
    assert (kept, [line[:3] for line in added]) == ("# mine, with no newline", ["|1|"] * accepted)
    if accepted:
        call([BIN / "ssh"], "-F", config, "-o", "StrictHostKeyChecking=yes", "a", "true")


def test_nothing_lets_a_changed_key_through(fleet, tmp_path, run_on):
    config = fleet.config(tmp_path, "StrictHostKeyChecking no", known_hosts=f"* {make_key(tmp_path / 'other')}")
    assert "has changed" in run_on(config, "--accept-new", status=1)["error"]


def test_a_revocation_list_is_honoured(fleet, tmp_path, run_on):
    make_key(tmp_path / "other")
    for key, status in ((tmp_path / "other.pub", 0), (fleet.folder / "host_key.pub", 1)):
        call([BIN / "ssh-keygen"], "-k", "-f", tmp_path / "krl", key)
        host = run_on(fleet.config(tmp_path, f"RevokedHostKeys {tmp_path}/krl"), status=status)
    assert "is revoked in" in host["error"]


@pytest.mark.parametrize(("answer", "status"), [("yes", 0), ("no", 1)])
def test_on_a_terminal_a_new_key_is_asked_about_once(fleet, tmp_path, answer, status):
    config = fleet.config(tmp_path, known_hosts="")
    names = ["-H", "a", "-H", ADDRESSES["a"]][: 4 - 2 * status]
    with on_terminal(CONTROLLER, "hosts", "-F", config, *names) as terminal:
        terminal.answer("Trust it?", answer)
        assert terminal.finish() == status
    assert (tmp_path / "known_hosts").read_text().count("ssh-ed25519") == 1 - status


def sign(authority, key, *options):
    call([BIN / "ssh-keygen"], "-q", "-s", authority, "-I", "test", *options, f"{key}.pub")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Hosts that have a certificate, and take user certificates and a password."""
    folder = tmp_path_factory.mktemp("guarded")
    for name in ("ca", "host_key"):
        make_key(folder / name)
    sign(folder / "ca", folder / "host_key", "-h", "-n", f"{ADDRESSES['a']},::1")
    settings = [f"HostCertificate {folder}/host_key-cert.pub", f"TrustedUserCAKeys {folder}/ca.pub"]
    env = {"LD_PRELOAD": str(compile_shim("shadow", folder)), "SYNTHETIC_PASSWORD": PASSWORD}
    addresses = {**ADDRESSES, "six": "::1"}
    with running_fleet(folder, addresses, [*settings, "PasswordAuthentication yes"], env=env) as running:
        yield running


PASSWORD = "a new board's pässword"


def test_a_host_that_is_trusted_only_through_an_authority(guarded, tmp_path, run_on):
    ours, other = public_key(guarded.folder / "ca"), make_key(tmp_path / "other")

    def error(known_hosts, host="a"):
        return run_on(guarded.config(tmp_path, known_hosts=known_hosts), host=host, status=1)["error"]

    assert run_on(guarded.config(tmp_path, known_hosts=f"@cert-authority * {ours}"))["status"] == "ok"
    assert "not for 127.0.1.2" in error(f"@cert-authority * {ours}", host="b")
    assert "an authority that known_hosts does not name" in error(f"@cert-authority * {other}")
    assert "is revoked in" in error(f"@cert-authority * {ours}\n@revoked * {ours}")


def test_ipv6(guarded, tmp_path, run_on):
    assert run_on(guarded.config(tmp_path), host=f"[::1]:{guarded.port}")["status"] == "ok"


@pytest.mark.parametrize("kind", ["ed25519", "rsa", "ecdsa"])
def test_a_user_certificate_in_a_file_or_in_the_agent(guarded, tmp_path, run_on, kind):
    make_key(tmp_path / "mine", kind)
    sign(guarded.folder / "ca", tmp_path / "mine", "-n", getpass.getuser())
    with background([BIN / "ssh-agent"], "-D", "-a", tmp_path / "agent"):
        eventually((tmp_path / "agent").exists)
        call([BIN / "ssh-add"], tmp_path / "mine", env={"SSH_AUTH_SOCK": str(tmp_path / "agent")})
        from_agent = f"IdentityAgent {tmp_path}/agent", "IdentitiesOnly no", "IdentityFile none"
        assert run_on(guarded.config(tmp_path, *from_agent))["status"] == "ok"
    (tmp_path / "mine-cert.pub").rename(tmp_path / "elsewhere")
    from_file = f"IdentityFile {tmp_path}/mine", f"CertificateFile {tmp_path}/elsewhere"
    assert run_on(guarded.config(tmp_path, *from_file))["status"] == "ok"


def test_a_password_is_asked_for_once_and_kept_nowhere(guarded, tmp_path, home):
    config, plan = guarded.config(tmp_path, "IdentityFile none"), write_plan(tmp_path, TRIVIAL)
    before = guarded.log().count("Failed password")
    with on_terminal(CONTROLLER, "run", plan, "-F", config, "-H", "a", "-H", "b", "-H", "c") as terminal:
        terminal.answer("Password for", "mistyped")
        terminal.answer("not accepted", PASSWORD)
        assert terminal.finish() == 0
    assert guarded.log().count("Failed password") == before + 1
    files = [file for folder in (home, guarded.data_home("a")) for file in folder.rglob("*") if file.is_file()]
    assert not any(PASSWORD[:8].encode() in content for content in [terminal.seen, *map(Path.read_bytes, files)])


def test_a_refused_password_is_not_retried_and_none_is_asked_for_without_a_terminal(guarded, tmp_path, run_on):
    config = guarded.config(tmp_path, "IdentityFile none")
    assert "only on a terminal" in run_on(config, status=1)["error"]
    before = guarded.log().count("Failed password")
    askpass = {"SSH_ASKPASS": "echo", "SSH_ASKPASS_REQUIRE": "force"}
    assert "neither the password nor" in run_on(config, status=1, env=askpass)["error"]
    assert guarded.log().count("Failed password") == before + 3


def test_a_passphrase_is_asked_for_once_for_all_hosts_and_their_jump_host(fleet, tmp_path):
    shutil.copy(fleet.folder / "id", tmp_path)
    call([BIN / "ssh-keygen"], "-p", "-a", "1", "-N", "open sesame", "-f", tmp_path / "id")
    config = fleet.config(tmp_path, f"IdentityFile {tmp_path}/id", "Host a b", "ProxyJump c")
    with on_terminal(CONTROLLER, "hosts", "-F", config, "-H", "a", "-H", "b") as terminal:
        terminal.answer("Passphrase for", "wrong")
        terminal.answer("Passphrase for", "open sesame")
        assert terminal.finish() == 0
