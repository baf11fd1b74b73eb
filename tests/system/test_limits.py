"""Each stated limit with its refusal, and viewers that are slow or ask too much."""

import contextlib
import resource
import socket
import ssl
import subprocess

import numpy as np
import pytest
import websocket

import support.daemon
from support import process
from support.daemon import wait_for
from support.playback import SteppedPipe
from support.raw_http import assert_refusal, close_code, connect, handshake
from support.stream import Frame

DEMO = ("--source", "demo")


def wait_for_viewers(daemon, count):
    wait_for(lambda: daemon.get("status")["viewers"] == count, f"{count} viewers")


def test_max_viewers(serve):
    daemon = serve(*DEMO, "--max-viewers", 2)
    with daemon.stream():
        with daemon.stream():
            assert_refusal(handshake(daemon), 429, "max_viewers")
        wait_for_viewers(daemon, 1)
        assert handshake(daemon).status == 101


def test_max_viewers_per_address_counts_behind_a_listed_proxy_only(serve):
    daemon = serve(*DEMO, "--max-viewers-per-address", 1, "--trusted-proxies", "127.0.0.1")

    def forwarded(addresses):
        return f"X-Forwarded-For: {addresses}"

    with contextlib.ExitStack() as stack:
        for header in [], [], [forwarded("192.0.2.1")], [forwarded("2001:db8::1")]:
            stack.enter_context(daemon.stream(header=header))
        for addresses in "192.0.2.1", "192.0.2.9, 192.0.2.1", "2001:db8::2":
            reply = handshake(daemon, forwarded(addresses))
            assert_refusal(reply, 429, "max_viewers_per_address")
        assert handshake(daemon, forwarded("192.0.2.1, 192.0.2.2")).status == 101
        unlisted = socket.create_connection((daemon.host, daemon.port),
                                            source_address=("127.0.0.2", 0))
        stack.enter_context(daemon.stream(header=[forwarded("192.0.2.1")], socket=unlisted))
    wait_for_viewers(daemon, 0)
    assert handshake(daemon, forwarded("192.0.2.1")).status == 101


def test_a_local_proxy_that_is_not_listed_lifts_no_limit(serve):
    daemon = serve(*DEMO, "--max-viewers-per-address", 1, "--allowed-hosts", "sdr.example")
    with daemon.stream(), daemon.stream():
        assert "trusted_proxies" not in daemon.log
        for header in ("X-Forwarded-For: 192.0.2.1", "Forwarded: for=192.0.2.1", "Via: 1.1 a",
                       "X-Real-IP: 192.0.2.1", "X-Forwarded-Proto: https"):
            assert_refusal(handshake(daemon, header), 429, "max_viewers_per_address")
        with pytest.raises(websocket.WebSocketBadStatusException, match="429"):
            daemon.stream(host="sdr.example", suppress_origin=True)
    assert daemon.log.count("trusted_proxies") == 1


@pytest.mark.asan
def test_max_message_bytes(serve, transport):
    daemon = serve(*DEMO, *transport, "--max-message-bytes", 100)
    for size in 101, 5_000_000:
        with daemon.stream() as stream:
            stream.send('{"type": "view"}'.ljust(100))
            assert stream.message("view", "error")["type"] == "view"
            stream.send('{"type": "view"}'.ljust(size))
            error = stream.message("view", "error")
            assert "max_message_bytes" in error["message"]
            assert error["error"] == {"code": error["code"], "message": error["message"]}
            assert close_code(stream) == 1009
    wait_for_viewers(daemon, 0)


@pytest.mark.asan
def test_max_messages_per_s(serve):
    daemon = serve(*DEMO, "--max-messages-per-s", 5)
    with daemon.stream() as stream, daemon.stream() as other:
        for _ in range(500):
            stream.send({"type": "view"})
        assert "max_messages_per_s" in stream.message("error")["message"]
        assert close_code(stream) == 1008
        assert other.view(bins=64)["type"] == "view"


def test_max_anonymous_integration_s(serve):
    daemon = serve(*DEMO, "--max-anonymous-integration-s", 0.2)
    daemon.wait_for_state("running")
    for method, route in ("GET", "spectrum"), ("GET", "measure"), ("POST", "integrations"):
        path = f"receivers/main/{route}?seconds="
        assert_refusal(daemon.request(method, path + "0.3"), 429, "max_anonymous_integration_s")
        assert daemon.request(method, path + "0.1").status in (200, 201)
        assert daemon.request(method, path + "0.3", owner=True).status in (200, 201)


def test_open_measurements_are_capped_by_address_and_in_all(serve):
    daemon = serve(*DEMO, "--trusted-proxies", "127.0.0.1", "--fft-size", 256)
    daemon.wait_for_state("running")

    def start(address=None, **options):
        return daemon.request("POST", "receivers/main/integrations?seconds=60",
                              headers={"X-Forwarded-For": address} if address else {}, **options)

    keys = [start("192.0.2.1").json["key"] for _ in range(16)]
    assert_refusal(start("192.0.2.1"), 429, "your address")
    assert {start().status for _ in range(256 - 16)} == {201}
    assert_refusal(start("192.0.2.2"), 429, "256")
    assert {start(owner=True).status for _ in range(256)} == {201}
    assert_refusal(start(owner=True), 429, "256")
    daemon.request("DELETE", f"receivers/main/integrations/{keys[0]}")
    assert start("192.0.2.1").status == 201


def test_different_views_are_capped_but_shared_ones_are_not(serve):
    # An idle pipe: views count with the rate that they ask for, and no frame is computed.
    daemon = serve("--source", "-", "--format", "cu8", "--rate", "2.4M", "--frequency", "100M",
                   "--fft-size", 65536, stdin=subprocess.PIPE)
    with contextlib.ExitStack() as stack:
        def join(index, **view):
            stream = stack.enter_context(daemon.stream())
            return stream, stream.view(start_hz=98.8e6 + index, **view)

        answers = [join(index, persistence=True, bins=16)[1] for index in range(17)]
        assert [answer["type"] for answer in answers] == ["view"] * 16 + ["error"]
        assert "16 different views" in answers[-1]["message"]

        for index in range(100):
            stream, answer = join(index, bins=65536)
            if answer["type"] == "error":
                break
        assert answer["code"] == "limit" and "different views" in answer["message"]
        assert stream.view()["bins"] == 2048
        assert join(0, bins=65536)[1]["type"] == "view"


def test_body_may_be_one_mebibyte(serve):
    daemon = serve(*DEMO)
    assert daemon.request("PATCH", "config", "{}".ljust(2**20), owner=True).status == 200
    assert_refusal(daemon.request("PATCH", "config", "{}".ljust(2**20 + 1), owner=True),
                   413, "1048576")


@pytest.fixture
def serve_with_open_files(serve, tmp_path, monkeypatch):
    def start(soft, hard, *flags):
        wrapper = tmp_path / "limited"
        wrapper.write_text(f"#!/bin/sh\nulimit -Sn {soft} && ulimit -Hn {hard} &&\n"
                           f"exec '{support.daemon.BINARY}' \"$@\"\n")
        wrapper.chmod(0o700)
        monkeypatch.setattr(support.daemon, "BINARY", wrapper)
        return serve(*DEMO, *flags)

    return start


def test_defaults_admit_1000_viewers_whatever_the_soft_limit(serve_with_open_files):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 4096:
        pytest.skip("the hard limit on open files is below 4096")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    daemon = serve_with_open_files(256, hard)
    daemon.patch(fps=1)
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(daemon.stream()) for _ in range(1000)]
        assert daemon.get("status")["viewers"] == 1000
        assert streams[0].frame().bins == streams[-1].frame().bins
    wait_for_viewers(daemon, 0)


def test_at_the_hard_limit_on_open_files_the_api_still_answers(serve_with_open_files, transport):
    limit = 128
    daemon = serve_with_open_files(limit, limit, *transport)
    daemon.wait_for_state("running")
    assert f"{limit} open files admits 32 viewers" in daemon.log
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(daemon.stream()) for _ in range(32)]
        assert_refusal(handshake(daemon), 503, "open files")
        log = daemon.log
        for _ in range(200):
            stack.enter_context(connect(daemon))
        assert daemon.get("status")["viewers"] == 32
        assert streams[0].view(bins=64)["bins"] == 64
        process.wait_until_asleep(daemon.process.pid, thread=daemon.process.pid)
        assert daemon.log == log


def test_slow_viewer_loses_only_its_own_frames_and_resumes_with_fresh_ones(serve, transport):
    source = SteppedPipe(serve, *transport)
    daemon = source.daemon
    small_buffer = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)]
    with daemon.stream(sockopt=small_buffer) as slow, daemon.stream() as steady:
        steady.view(bins=64)
        frames = [source.next_frame(steady) for _ in range(60)]
        assert set(np.diff([frame.sequence for frame in frames])) == {1}
        status = daemon.status()
        assert status["frames_skipped"] > 0 and status["samples_dropped"] == 0

        # What was queued for it comes before the answer to its next message.
        slow.send({"type": "view", "bins": 64})
        stale = 0
        while isinstance(item := slow.receive(), Frame) or item["type"] != "view":
            stale += isinstance(item, Frame)
        assert 0 < stale <= 16
        fresh = source.next_frame(steady)
        while (frame := slow.frame()).bins != 64:
            pass
        assert frames[-1].first_sample <= frame.first_sample <= fresh.first_sample


@pytest.mark.asan
def test_viewer_that_asks_and_never_reads_is_dropped(serve, transport):
    daemon = serve(*DEMO, *transport, "--max-messages-per-s", 100_000)
    with daemon.stream(sockopt=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)]) as stream:
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            for _ in range(3000):
                stream.send({"type": "view"})
        wait_for_viewers(daemon, 0)


WILD_VIEWS = [
    '{"type":"view","start_hz":0,"stop_hz":2e99,"bins":2000000000}',
    '{"type":"view","start_hz":-1e999,"stop_hz":1e999}',
    '{"type":"view","start_hz":101e6,"stop_hz":99e6}',
    '{"type":"view","start_hz":100e6,"stop_hz":100.0000000000001e6}',
    '{"type":"view","start_hz":1e300,"stop_hz":2e300}',
    '{"type":"view","bins":-1}', '{"type":"view","bins":0}', '{"type":"view","bins":1e300}',
    '{"type":"view","fps":0}', '{"type":"view","fps":1e300}', '{"type":"view","traces":[]}',
    '{"type":"view","traces":[{}],"encoding":7,"merge":null}', "[" * 4000, "", "view",
]


@pytest.mark.asan
def test_wild_views_are_clamped_or_refused(serve):
    daemon = serve(*DEMO)
    with daemon.stream() as stream:
        for text in WILD_VIEWS:
            stream.send(text)
            answer = stream.message("view", "error")
            if answer["type"] == "view":
                assert 1 <= answer["bins"] <= 65536, text
            else:
                assert answer["message"], text
        assert stream.view(start_hz=None, stop_hz=None, bins=64, fps=None)["bins"] == 64
        frame = stream.frame()
    assert np.isfinite(frame.mean).all()
