"""Downloads from the IQ ring."""

import socket

import numpy as np
import pytest

from support import sigmf
from support.bursts import CENTRE_HZ, RATE_HZ, start_pipe, with_bursts
from support.daemon import wait_for
from support.process import open_files
from support.radio import change


def download(daemon, query=""):
    return daemon.request("GET", f"receivers/main/iq?{query}", owner=True)


def fill(daemon, data):
    daemon.send(data)
    daemon.process.stdin.close()
    return daemon.wait_for_state("ended")["rewind"]


def test_a_stretch_comes_back_as_it_went_in(serve, transport):
    data = with_bursts(2, [], "cs16")
    daemon = start_pipe(serve, "--no-events", *transport, iq_format="cs16")
    assert download(daemon).status == 404 and daemon.status()["rewind"] is None
    start_s = fill(daemon, data)["from"]

    (whole,) = sigmf.recordings_in(download(daemon))
    assert (whole.info["datatype"], whole.data, whole.annotations) == ("ci16_le", data, [])
    (box,) = sigmf.recordings_in(download(
        daemon, f"from={start_s + 0.5}&to={start_s + 0.75}&start_hz=433.9M&stop_hz=500M"))
    (segment,), (note,) = box.segments, box.annotations
    assert segment["time"] == pytest.approx(start_s + 0.5, abs=1e-5)
    assert segment["global_index"] / RATE_HZ == pytest.approx(0.5, abs=0.001)
    assert box.count / RATE_HZ == pytest.approx(0.25, abs=0.001)
    assert data[4 * segment["global_index"]:].startswith(box.data)
    assert (note["freq_lower_edge"], note["freq_upper_edge"]) == (433.9e6, CENTRE_HZ + RATE_HZ / 2)

    last = download(daemon, "seconds=0.5&format=raw")
    assert sigmf.file_name(last).endswith("Z_433.92M_250k.cs16") and data.endswith(last.body)
    assert len(last.body) / 4 / RATE_HZ == pytest.approx(0.5, abs=0.001)
    head = daemon.request("HEAD", "receivers/main/iq?format=raw", owner=True)
    assert (int(head.headers["Content-Length"]), head.body) == (len(data), b"")

    assert "Spectrumd-Warning" not in last.headers
    half = download(daemon, f"from={start_s - 1}&to={start_s + 1}")
    assert "only 1 s of the 2 s asked for: the start" in half.headers["Spectrumd-Warning"]
    assert [float(half.headers[f"Spectrumd-{end}"]) - start_s for end in ("From", "To")] == \
        pytest.approx([0, 1], abs=0.001)
    elsewhere = download(daemon, "start_hz=100M&stop_hz=101M")
    assert elsewhere.status == 404 and "not tuned" in elsewhere.message

    gone = download(daemon, f"to={start_s - 1}")
    assert gone.status == 404 and whole.segments[0]["datetime"] in gone.message
    for query in ["from=2&to=1", "seconds=0", "from=1&to=2&seconds=1", "format=wav"]:
        assert download(daemon, query).status == 400

    headers = {"Authorization": f"Bearer {daemon.token}"}
    daemon.state_dir.rename(daemon.state_dir.with_name("away"))
    assert daemon.request("GET", "receivers/main/iq?format=raw", headers=headers).body == data


def strongest_hz(segment, rate_hz):
    samples = (np.frombuffer(segment["data"], "u1") - 127.5).view(complex)[:8192]
    peak = np.argmax(abs(np.fft.fft(samples - samples.mean())))
    return segment["frequency"] + np.fft.fftfreq(len(samples), 1 / rate_hz)[peak]


def test_every_segment_is_right_across_retunes_and_a_sweep_is_refused(serve, dongles):
    tones = {100e6: 100.05e6, 200e6: 199.93e6}
    dongles.plug(tones=[(hz, -10) for hz in tones.values()])
    daemon = serve("--rate", "250k", "--no-events", "--no-history", env=dongles.env)

    def settle():
        daemon.wait_for_state("running")
        daemon.spectrum("seconds=0.1&bins=1")

    settle()
    for settings in [{"frequency_hz": 200e6}, {"sample_rate_hz": 300e3}]:
        change(daemon, **settings)
        settle()
    recordings = sigmf.recordings_in(download(daemon))
    seen = [(round(recording.info["sample_rate"]), segment)
            for recording in recordings for segment in recording.segments]
    assert list(dict.fromkeys((rate_hz, segment["frequency"]) for rate_hz, segment in seen)) == [
        (250e3, 100e6), (250e3, 200e6), (300e3, 200e6)]
    for rate_hz, segment in seen:
        assert strongest_hz(segment, rate_hz) == pytest.approx(tones[segment["frequency"]], abs=500)
    assert download(daemon, "format=raw").status == 409

    change(daemon, sweep={"start_hz": "88M", "stop_hz": "108M", "bin_hz": "100k"})
    reply = download(daemon)
    assert reply.status == 409 and "sweeping" in reply.message


@pytest.mark.asan
def test_slow_downloads_are_few_and_wait_on_disk(serve):
    data = bytes(range(256)) * 2**16
    daemon = start_pipe(serve, "--no-events", "--rewind", 120, "--rewind-max-mb", 20)
    assert fill(daemon, data)["capacity_s"] == 40
    clients = [socket.create_connection((daemon.host, daemon.port)) for _ in range(4)]
    for client in clients:
        client.sendall(f"GET /api/v1/receivers/main/iq?format=raw HTTP/1.1\r\nHost: localhost\r\n"
                       f"Authorization: Bearer {daemon.token}\r\n\r\n".encode())
        assert client.recv(12) == b"HTTP/1.1 200"
    assert download(daemon).status == 429
    assert sum(name.startswith(str(daemon.state_dir)) and name.endswith("(deleted)")
               for name in open_files(daemon.process.pid)) == 4

    with clients.pop() as client, client.makefile("rb") as reader:
        assert reader.read().partition(b"\r\n\r\n")[2] == data
    clients.pop().close()
    wait_for(lambda: download(daemon, "seconds=0.1").status == 200, "a free slot")
    daemon.stop()
    for client in clients:
        client.close()
