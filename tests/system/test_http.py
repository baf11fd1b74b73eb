"""The transport: where it listens, and what it makes of unusual and broken requests,
both plain and through TLS."""

import contextlib
import json
import socket
import struct
import time
from pathlib import Path

import pytest
import websocket

from support import process
from support.daemon import Daemon, run, wait_for
from support.raw_http import (assert_refusal, close_code, connect, exchange, handshake, head,
                              next_reply, read_all, read_reply, stop_sending)

pytestmark = pytest.mark.asan

DEMO = ("--source", "demo")
SPECTRUM = "/api/v1/receivers/main/spectrum"
KEEP_ALIVE = "Connection: keep-alive"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, transport):
    running = Daemon(tmp_path_factory.mktemp("http"), *DEMO, *transport)
    try:
        running.wait_for_state("running")
        yield running
    finally:
        running.stop()


def patch_head(daemon, *headers):
    return head("PATCH", "/api/v1/config", f"Authorization: Bearer {daemon.token}", *headers)


def wait_for_quiet_loop(daemon):
    process.wait_until_asleep(daemon.process.pid, thread=daemon.process.pid)


def listening_addresses(pid):
    inodes = process.socket_inodes(pid)
    found = []
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        path = Path(f"/proc/{pid}/net/{table}")
        for row in map(str.split, path.read_text().splitlines()[1:] if path.exists() else []):
            if row[3] == "0A" and row[9] in inodes:
                words, port = row[1].split(":")
                packed = b"".join(struct.pack("=I", int(words[at:at + 8], 16))
                                  for at in range(0, len(words), 8))
                found.append((socket.inet_ntop(family, packed), int(port, 16)))
    return found


@pytest.mark.parametrize("listen, address", [
    ("127.0.0.2:0", "127.0.0.2"), ("localhost:0", "127.0.0.1"), ("[::1]:0", "::1")])
def test_listens_only_where_told(serve, listen, address):
    if address == "::1":
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
    daemon = serve(*DEMO, listen=listen)
    assert listening_addresses(daemon.process.pid) == [(address, daemon.port)]
    assert daemon.get("status")["version"]


def test_busy_port_is_one_clear_line(daemon, tmp_path):
    result = run(*DEMO, "--listen", daemon.address, "--state-dir", tmp_path)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert daemon.address in line and "in use" in line


BROKEN = [
    (b"\x16\x03\x01\x02\x00\x01", 400, "TLS"),
    (b"hello\r\n\r\n", 400, "METHOD"),
    (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "HTTP/1.1"),
    (b"GET / HTTP/2.0\r\n\r\n", 505, "HTTP/1.1"),
    (head("BREW"), 400, "method"),
    (head("CONNECT", "localhost:1"), 400, "method"),
    (head("GET", "/%ff"), 400, "percent"),
    (head("GET", "/%00x"), 400, "percent"),
    (head("GET", SPECTRUM + "?bins=%ff"), 400, "percent"),
    (head("GET", "/api/v1/status%0AX-Forwarded-For:192.0.2.1,"), 400, "percent"),
    (head("GET", SPECTRUM + "?bins=1&bins=2"), 400, "bins twice"),
    (head("GET", "/" + "a" * 40_000), 414, "URL"),
    (head("GET", "/", "Cookie: " + "a" * 40_000), 431, "32768"),
    (head("PATCH", "/", "Content-Length: -1"), 400, "Content-Length"),
    (head("PATCH", "/", "Content-Length: 2", "Content-Length: 3") + b"{}", 400, "Content-Length"),
    (head("PATCH", "/", "Content-Length: " + "9" * 30), 413, "bytes"),
    (head("PATCH", "/", "Content-Length: 20000000") + bytes(20_000_000), 413, "bytes"),
    (head("PATCH", "/") + b"{}", 411, "Content-Length"),
    (head("PATCH", "/", "Transfer-Encoding: chunked") + b"2\r\n{}\r\n0\r\n\r\n", 411, "chunked"),
    (head("PATCH", "/", "Content-Length: 2", "Expect: wonders"), 417, "Expect"),
    (head("PATCH", "/", "Content-Length: " + "0" * 40 + "2") + b"{}", 413, "bytes"),
    (head("GET", "/", "Upgrade: websocket"), 400, "Sec-WebSocket-Key"),
]


@pytest.mark.parametrize("data, status, cause", BROKEN,
                         ids=lambda value: "" if isinstance(value, bytes) else None)
def test_broken_request_gets_an_error_in_the_apis_shape(daemon, data, status, cause):
    assert_refusal(exchange(daemon, data), status, cause)


@pytest.mark.parametrize("is_reused", [False, True], ids=["new", "reused"])
@pytest.mark.parametrize("data", [
    head("GET", "/%zz"), head("GET", "/api/v1/status%00"), head("GET", "status"),
    head("GET", "/", "Cookie: " + "a" * 1_000_000), head("GET", "/", *["Accept: a"] * 200),
    head("GET", "/", "Connection: Upgrade", "Upgrade: telepathy"),
], ids=["bad escape", "NUL", "no path", "huge", "many headers", "unknown upgrade"])
def test_request_that_the_library_rejects_ends_the_connection(daemon, data, is_reused):
    client = connect(daemon)
    if is_reused:
        client.sendall(head("GET", "/healthz", KEEP_ALIVE))
        next_reply(client)
    client.sendall(data)
    text = read_all(client)
    assert text == b"" or text.split()[1] == b"403" and text.count(b"HTTP/1.") == 1
    assert daemon.get("status")["version"]


@pytest.mark.parametrize("data", [
    head("GET", "/api/v1/status", *["Accept: a"] * 79),
    head("GET", "/api/v1/status", "Cookie: " + "a" * 30_000),
    head("GET", "/api/v1/status", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c",
         "HTTP2-Settings: AAMAAABkAAQAAP__"),
    head("GET", "/api/v1/st%61tus?"),
    b"GET /api/v1/status HTTP/1.0\r\n\r\n",
    b"GET /api/v1/status HTTP/1.1\r\nhOsT:localhost  \r\n\r\n",
], ids=["80 headers", "big cookie", "offer of HTTP/2", "escapes", "HTTP/1.0", "case and spaces"])
def test_unusual_request_is_served(daemon, data):
    assert exchange(daemon, data).json["version"]


@pytest.mark.parametrize("query", ["?", "?&", "?bins=4096&", "?&&bins=4096"])
def test_empty_parameters_are_ignored(daemon, query):
    assert len(exchange(daemon, head("GET", SPECTRUM + query)).json["mean_dbfs"]) == 4096


def test_request_may_arrive_a_byte_at_a_time(daemon):
    client = connect(daemon)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in patch_head(daemon, "Content-Length: 2") + b"{}":
        client.send(bytes([byte]))
        time.sleep(0.001)
    assert read_reply(client).status == 200


def test_head_has_the_length_and_no_body(daemon):
    headers, _, body = read_all(connect(daemon, head("HEAD", "/"))).partition(b"\r\n\r\n")
    assert f"Content-Length: {len(daemon.request('GET', '/').body)}\r\n".encode() in headers
    assert body == b""


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
@pytest.mark.parametrize("headers", [[], ["Content-Length: 0"]])
def test_empty_body_is_answered_once(daemon, method, headers):
    text = read_all(connect(daemon, head(method, "/api/v1/config", *headers)))
    assert text.startswith((b"HTTP/1.1 401", b"HTTP/1.1 405"))
    assert text.count(b"HTTP/1.1 ") == 1


def test_expect_continue_is_answered(daemon):
    client = connect(daemon, patch_head(daemon, "Content-Length: 2", "Expect: 100-continue"))
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(b"{}")
    assert read_reply(client).status == 200


def test_whole_page_loads_over_one_connection(daemon):
    web = Path(__file__).parents[2] / "web"
    modules = sorted(web.rglob("*.js"))
    assert len(modules) > 50
    with connect(daemon) as client:
        for module in modules:
            client.sendall(head("GET", f"/{module.relative_to(web)}", KEEP_ALIVE))
            reply = next_reply(client)
            assert (reply.status, reply.headers["Connection"]) == (200, "keep-alive")
            assert len(reply.body) == int(reply.headers["Content-Length"]) > 0
        wait_for_quiet_loop(daemon)


def test_kept_connection_carries_any_request_and_remembers_none(daemon):
    token = f"Authorization: Bearer {daemon.token}"
    with connect(daemon) as client:
        def ask(method, path, *headers, body=b""):
            client.sendall(head(method, path, KEEP_ALIVE, *headers) + body)
            return next_reply(client, method)

        for size in 2, 13_000, 300_000:  # the second is one long TLS record
            change = ("PATCH", "/api/v1/config", f"Content-Length: {size}")
            assert ask(*change, token, body=b"{}".ljust(size)).status == 200
            assert ask(*change, body=b"{}".ljust(size)).status == 401
            assert len(ask("GET", SPECTRUM + "?seconds=0.1&bins=16").json["mean_dbfs"]) == 16
            assert len(ask("GET", SPECTRUM).json["mean_dbfs"]) == 4096
            assert ask("HEAD", "/").status == 200
            assert ask("POST", "/api/v1/ticket", token, "Content-Length: 0").json["ticket"]
            assert ask("PUT", "/nothing", "Content-Length: 0").status == 404
        with daemon.stream(socket=client) as stream:
            assert stream.view(bins=16)["bins"] == 16


@pytest.mark.parametrize("data", [
    head(), head("POST", "/", KEEP_ALIVE), head("GET", "/?a&a", KEEP_ALIVE),
], ids=["not asked for", "no length", "refused"])
def test_connection_that_is_not_kept_says_so(daemon, data):
    assert read_reply(connect(daemon, data)).headers["Connection"] == "close"


@pytest.mark.parametrize("options", [[], [KEEP_ALIVE]], ids=["close", "keep-alive"])
@pytest.mark.parametrize("body", [b"", b"{}"])
def test_only_the_first_of_pipelined_requests_is_served(daemon, options, body):
    """A request with a body, read along with an earlier one, hangs libwebsockets 4.1."""
    first = head("GET", SPECTRUM + "?seconds=0.1&bins=1", f"Content-Length: {len(body)}", *options)
    change = json.dumps({"receivers": {"main": {"fps": 7}}}).encode()
    second = patch_head(daemon, f"Content-Length: {len(change)}", *options) + change
    text = read_all(connect(daemon, first + body + second))
    assert text.startswith(b"HTTP/1.1 200") and text.count(b"HTTP/1.1 ") == 1
    assert daemon.get("config")["receivers"]["main"]["fps"] != 7


def test_a_post_behind_a_quick_request_does_not_hang_the_loop(daemon):
    post = head("POST", "/", "Content-Length: 2", KEEP_ALIVE) + b"{}"
    assert read_reply(connect(daemon, head("GET", "/healthz", KEEP_ALIVE) + post)).status == 200
    assert daemon.get("status")["version"]


def test_half_closed_requests(daemon):
    assert exchange(daemon, head(), half_close=True).status == 200
    assert read_all(connect(daemon, head()[:-2], half_close=True)) == b""
    short_body = patch_head(daemon, "Content-Length: 9") + b"{}"
    assert_refusal(exchange(daemon, short_body, half_close=True), 400, "ended")
    assert_refusal(exchange(daemon, head("GET", SPECTRUM + "?seconds=50"), half_close=True),
                   400, "closed")


def test_slow_requests_time_out_while_a_long_wait_and_frames_go_on(daemon):
    with daemon.stream() as stream:
        stream.view(bins=16)
        waiting = connect(daemon, head("GET", SPECTRUM + "?seconds=5.5&bins=16"))
        silent = [connect(daemon) for _ in range(49)]
        silent.append(connect(daemon, head("GET", "/healthz", KEEP_ALIVE)))
        next_reply(silent[-1])
        slow = [connect(daemon, head()[:-2]),
                connect(daemon, patch_head(daemon, "Content-Length: 9") + b"{")]
        assert daemon.get("status")["viewers"] >= 1
        wait_for_quiet_loop(daemon)
        for client in slow:
            assert_refusal(read_reply(client), 408, "5 s")
        assert [read_all(client) for client in silent] == [b""] * 50
        assert read_reply(waiting).json["duration_s"] >= 5.4
        sequences = [frame.sequence for frame in stream.frames(100)]
    assert sequences == list(range(sequences[0], sequences[0] + 100))


BAD_BODIES = [
    (b"[" * 2**20, "32"),
    (b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "32"),
    (b"{%s,\"0\":0}" % b",".join(b'"%d":0' % key for key in range(90_000)), "twice"),
    (b'{"bookmarks": []} {}', "follows"),
    (b'{"bookmarks": []}\0x', "line 1"),
    (b'{"bookmarks\\u0000x": []}', "NUL"),
    (b'{"bookmarks\\uZZZZx": []}', "escape"),
    (b'{"bookmarks": [{"name": "\xff", "frequency_hz": 1}]}', "UTF-8"),
    (b'{"receivers": {"main": {"fps": 1e999}}}', "too large"),
    (b'{"receivers": {"main": {"fps": 4294967301}}}', "fps"),
    (b'{"receivers": {"main": {"fft_size": 4294968320}}}', "fft_size"),
    (b'{"Bookmarks": []}', "Bookmarks"),
]


def test_no_refusal_costs_a_viewer_a_frame_or_changes_a_setting(daemon):
    before = daemon.get("config", owner=True)
    with daemon.stream() as stream:
        # Few frames, so that those which follow a pause of the whole machine fit in the socket.
        stream.view(bins=16, fps=4)
        frames = [stream.frame()]

        def catch_up():
            now = time.time()
            while frames[-1].time < now - 1:
                frames.append(stream.frame())

        for data, status, _ in BROKEN:
            assert exchange(daemon, data).status == status
            catch_up()
        for body, cause in BAD_BODIES:
            assert_refusal(daemon.request("PATCH", "config", body, owner=True), 400, cause)
            catch_up()
        assert exchange(daemon, head() + head("POST", "/", "Content-Length: 0")).status == 200
        catch_up()
        frames += stream.frames(6)
    assert [frame.sequence - frames[0].sequence for frame in frames] == list(range(len(frames)))
    assert daemon.get("config", owner=True) == before


def test_request_behind_a_late_body_is_never_served(daemon):
    change = json.dumps({"receivers": {"main": {"fps": 7}}}).encode()
    client = connect(daemon, patch_head(daemon, "Content-Length: 2", "Expect: 100-continue"))
    assert b" 100 " in client.recv(100)
    client.sendall(b"{}" + patch_head(daemon, f"Content-Length: {len(change)}") + change)
    text = read_all(client)
    assert text.startswith(b"HTTP/1.1 200") and text.count(b"HTTP/1.1 ") == 1
    assert daemon.get("config")["receivers"]["main"]["fps"] != 7


def test_numbers_past_32_bits_and_fractions_come_back_as_sent(daemon):
    marks = [{"name": "a", "frequency_hz": 10_489_750_001, "bandwidth_hz": 0.1}]
    reply = daemon.request("PATCH", "config", {"bookmarks": marks}, owner=True)
    assert reply.json["bookmarks"] == marks


def test_clients_that_leave_or_babble_while_waiting_cost_nothing(daemon):
    pid = daemon.process.pid
    request = head("GET", SPECTRUM + "?seconds=3600", f"Authorization: Bearer {daemon.token}")
    before = set(process.socket_inodes(pid))
    leaving, resetting, babbling = (connect(daemon, request + extra) for extra in (b"", b"", b"x"))
    daemon.get("status")
    leaving.close()
    resetting.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    resetting.close()
    babbling.sendall(head())
    wait_for_quiet_loop(daemon)
    babbling.close()
    wait_for(lambda: set(process.socket_inodes(pid)) <= before, "the sockets to be closed")


@pytest.mark.no_asan
def test_huge_reply_waits_for_a_slow_half_closed_reader(serve, transport):
    daemon = serve(*DEMO, *transport, "--fft-size", 2**20)
    wait_for(lambda: daemon.status()["frames"], "a frame")
    client = connect(daemon, head("GET", SPECTRUM))
    assert client.recv(5) == b"HTTP/"
    stop_sending(client)
    assert daemon.get("status")["version"]
    wait_for_quiet_loop(daemon)
    body = read_all(client).partition(b"\r\n\r\n")[2]
    assert len(body) > 10_000_000
    assert len(json.loads(body)["peak_dbfs"]) == 2**20


def test_socket_takes_fragments_and_pings(daemon):
    with daemon.stream() as stream:
        text = json.dumps({"type": "view", "bins": 64}).encode().ljust(3000)
        stream.socket.send_frame(websocket.ABNF.create_frame(text[:5], 1, fin=0))
        stream.socket.ping("hello")
        stream.socket.send_frame(websocket.ABNF.create_frame(text[5:], 0, fin=1))
        received = []
        while not any(b'"type":"view"' in data for _, data in received):
            received.append(stream.socket.recv_data(control_frame=True))
        assert stream.frame().bins == 64
        while (websocket.ABNF.OPCODE_PONG, b"hello") not in received:
            received.append(stream.socket.recv_data(control_frame=True))


def test_socket_refuses_a_subprotocol_and_text_that_is_not_utf8(daemon):
    assert_refusal(handshake(daemon, "Sec-WebSocket-Protocol: chat"), 400, "subprotocol")
    with daemon.stream() as stream:
        stream.socket.send(b"\xff")
        assert close_code(stream) == 1007


@pytest.mark.tsan
def test_stopping_tells_viewers_and_waiting_clients(serve, transport):
    daemon = serve(*DEMO, *transport)
    daemon.wait_for_state("running")
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(daemon.stream())
        waiting = connect(daemon, head("GET", SPECTRUM + "?seconds=50"))
        for data in (b"", b"GET", head("PATCH", "/", "Content-Length: 9")):
            stack.enter_context(connect(daemon, data))
        stream.view(bins=16)
        stream.frames(2)
        daemon.stop()
        assert close_code(stream) == 1001
        assert_refusal(read_reply(waiting), 503, "stopping")
