"""Host, Origin and the token, as the daemon applies them."""

import os
import pty
import select
import socket
import stat
import subprocess

import pytest

from support.daemon import BINARY, PATIENCE_S, Daemon, run
from support.raw_http import assert_refusal, handshake

pytestmark = pytest.mark.asan

DEMO = ("--source", "demo")
CHANGE = {"receivers": {"main": {"fps": 11}}}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    running = Daemon(tmp_path_factory.mktemp("auth"), *DEMO, "--allowed-hosts", "SDR.example.org",
                     "--allowed-origins", "https://club.example/")
    yield running
    running.stop()


@pytest.mark.parametrize("host", ["localhost:1", "192.0.2.1", "[::1]:8750", socket.gethostname(),
                                  "sdr.example.org:8443"])
def test_known_host_is_served(daemon, host):
    assert daemon.request("GET", "status", headers={"Host": host}).status == 200


@pytest.mark.parametrize("path", ["/", "status", "config", "receivers/main/stream", "/nothing"])
def test_other_host_is_refused_everywhere(daemon, path):
    reply = daemon.request("GET", path, headers={"Host": "other.example"}, owner=True)
    assert_refusal(reply, 403, "allowed_hosts")


def test_long_or_repeated_headers_do_not_count_as_absent(daemon):
    long, own = "a" * 20_000, "Origin: http://localhost"
    assert daemon.request("GET", "status", headers={"Host": long}).status == 403
    for headers in [f"Origin: http://{long}"], [own, "Origin: http://other.example"]:
        assert_refusal(handshake(daemon, *headers), 403, "allowed_origins")
    assert handshake(daemon, own).status == 101


def test_socket_refuses_a_second_host(daemon):
    assert_refusal(handshake(daemon, "Host: other.example"), 403, "allowed_hosts")


@pytest.mark.parametrize("origin", ["http://localhost", "https://club.example"])
def test_socket_opens_for_own_and_listed_origins(daemon, origin):
    assert handshake(daemon, f"Origin: {origin}").status == 101


@pytest.mark.parametrize("origin", ["https://other.example", "http://localhost:81", "null",
                                    "http://club.example"])
def test_socket_refuses_other_origins(daemon, origin):
    assert_refusal(handshake(daemon, f"Origin: {origin}"), 403, "allowed_origins")


def test_change_needs_the_token_in_its_header(daemon):
    for authorization in (None, "Bearer wrong", "Bearer", f"Bearer {daemon.token[:-1]}",
                          f"Basic {daemon.token}"):
        headers = {"Authorization": authorization} if authorization else {}
        reply = daemon.request("PATCH", "config", CHANGE, headers)
        assert_refusal(reply, 401, "token")
        assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert daemon.request("PATCH", f"config?token={daemon.token}", CHANGE).status in (400, 401)
    assert daemon.get("config")["receivers"]["main"]["fps"] != 11
    assert daemon.request("PATCH", "config", CHANGE, owner=True).status == 200


def test_access_tells_the_role(daemon):
    def access(authorization):
        return daemon.request("GET", "access", headers={"Authorization": authorization})

    assert daemon.get("access")["owner"] is False
    assert access("Basic dXNlcjpwYXNz").json["owner"] is False
    assert access(f"bearer {daemon.token}").json["owner"] is True
    assert access("Bearer wrong").status == 401


def test_token_is_private_kept_and_in_no_log_or_reply(serve):
    first = serve(*DEMO)
    token = first.token
    assert stat.S_IMODE(first.state_dir.stat().st_mode) == 0o700
    assert stat.S_IMODE((first.state_dir / "token").stat().st_mode) == 0o600
    replies = [first.request("GET", path, owner=True) for path in ("/", "status", "config")]
    replies += [first.patch(fps=9), first.patch(fps="fast")]
    first.request("GET", f"/nothing?token={token}")
    first.stop()
    assert token not in first.log
    assert not any(token.encode() in reply.body for reply in replies)
    assert serve(*DEMO).token == token


def test_empty_token_file_stops_the_start(tmp_path):
    (tmp_path / "token").write_text("\n")
    result = run(*DEMO, "--listen", "127.0.0.1:0", "--state-dir", tmp_path)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "token is empty" in line


def test_terminal_gets_a_link_with_the_token_in_its_fragment(tmp_path):
    (tmp_path / "token").write_bytes(b"a-chosen-token\r\n")
    screen, terminal = pty.openpty()
    command = [BINARY, *DEMO, "--listen", "127.0.0.1:0", "--state-dir", tmp_path]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = ""
        try:
            while "a-chosen-token" not in shown:
                assert select.select([screen], [], [], PATIENCE_S)[0], shown
                shown += os.read(screen, 4096).decode()
        finally:
            process.terminate()
    os.close(screen)
    (link,) = (word for word in shown.split() if "a-chosen-token" in word)
    address, _, fragment = link.partition("#")
    assert address.startswith("http://127.0.0.1:") and "a-chosen-token" in fragment
    assert process.returncode == 0
