"""Live sound: the audio route and its socket."""

import contextlib
import http.client
import socket
import ssl
import subprocess

import numpy as np
import pytest
import websocket

from support import signals
from support.daemon import PATIENCE_S, Daemon, Reply, wait_for
from support.faults import Faults
from support.openapi import RECEIVER, Checker
from support.proxy import nginx
from support.audio import (MODES, RATE_HZ, WAV_HEAD_BYTES, Listener, audio_path, between,
                           from_pcm, from_wav, level_db, open_player, pitch_of, sinad_db, transmit,
                           worst_error_db)
from support.tools import find_tool

pytestmark = pytest.mark.asan

RATE = 240_000
CENTRE_HZ = 145_000_000
QUIET = ["--no-history", "--no-events", "--fps", 2]
PIPE = ["--source", "-", "--format", "cf32", "--rate", RATE, "--frequency", CENTRE_HZ, *QUIET]
NFM = {"frequency_hz": CENTRE_HZ + 50_000, "mode": "nfm"}


def send_iq(daemon, samples):
    daemon.send(signals.encode(samples, "cf32"))


def audio_status(daemon):
    return daemon.status()["audio"]


def wait_for_listeners(daemon, number):
    wait_for(lambda: audio_status(daemon)["listeners"] == number, f"{number} listeners")


def looped_nfm_flags(folder):
    """Flags for a file that holds a signal at NFM's frequency, and loops without a phase jump."""
    path = signals.write(folder / "station.cf32", transmit("nfm", RATE, 50_000, RATE))
    return ["--source", path, "--rate", RATE, "--frequency", CENTRE_HZ, *QUIET]


def wait_for_tone(read_sound):
    """A busy machine may lose samples, so any one stretch could hold a gap."""
    wait_for(lambda: (sound := read_sound()).any() and sinad_db(sound) > 60, "a clean tone")


def read_sound(player):
    return from_pcm(player.read(RATE_HZ // 5 * 2))


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    daemon = Daemon(folder, *looped_nfm_flags(folder), "--allowed-hosts", "sdr.example.org",
                    "--trusted-proxies", "127.0.0.1", "--max-listeners", 4,
                    "--max-listeners-per-address", 2)
    try:
        daemon.wait_for_state("running")
        yield daemon
    finally:
        daemon.stop()


def test_many_listeners_each_hear_their_own_station_to_the_end_of_the_input(serve):
    """More than one batch of the inverse FFT, with both widths among them."""
    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    stations = [("usb", -119_000 + 3301.7 * i, 500 + 50 * i) for i in range(34)]
    stations += [(mode, 20_000 * (i + 1), pitch_of(mode)) for i, mode in enumerate(MODES)
                 if mode not in ("wfm", "cw")] + [("cw", 60_000, pitch_of("cw"))]
    players = [open_player(daemon, frequency_hz=CENTRE_HZ + offset_hz, mode=mode)
               for mode, offset_hz, _ in stations]
    wide = open_player(daemon, frequency_hz=CENTRE_HZ + 40_000, mode="wfm", low_hz="-9k",
                       high_hz="9k")
    assert audio_status(daemon)["listeners"] == len(stations) + 1
    send_iq(daemon, sum(transmit(mode, RATE // 2, offset_hz, RATE, 0.02, hz)
                        for mode, offset_hz, hz in stations))
    daemon.process.stdin.close()

    for player, (mode, _, hz) in [*zip(players, stations), (wide, ("wfm", 0, 1000))]:
        assert player.headers["Content-Type"] == "audio/wav"
        assert "Content-Length" not in player.headers
        sound = from_wav(player.read())
        assert len(sound) == RATE_HZ // 2
        assert sinad_db(between(sound, 0.15, 0.45), hz) > 55, (mode, hz)
    assert audio_status(daemon) == {"listeners": 0, "blocks_dropped": 0, "samples_dropped": 0}
    daemon.wait_for_state("ended")
    assert "ended" in daemon.request("GET", audio_path(**NFM)).message


def test_opusdec_plays_the_opus_stream(serve, transport, tmp_path):
    daemon = serve(*PIPE, *transport, stdin=subprocess.PIPE)
    player = open_player(daemon, **NFM, format="opus")
    assert player.headers["Content-Type"].startswith("audio/ogg")
    send_iq(daemon, transmit("nfm", RATE, 50_000, RATE))
    early = player.read(3000)  # it does not wait for the end
    daemon.process.stdin.close()
    (tmp_path / "sound.opus").write_bytes(early + player.read())
    subprocess.run([find_tool("opusdec"), "--quiet", "--no-dither", "sound.opus", "sound.wav"],
                   cwd=tmp_path, check=True)
    sound = from_wav((tmp_path / "sound.wav").read_bytes())
    assert len(sound) == RATE_HZ
    assert sinad_db(between(sound, 0.2, 0.9)) > 40


def test_a_socket_retunes_without_a_click_and_meters_the_level(serve):
    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    samples = transmit("usb", 2 * RATE, 10_000, RATE)
    with Listener(daemon, frequency_hz=CENTRE_HZ + 10_000, mode="usb") as listener:
        assert (listener.tuning["low_hz"], listener.tuning["squelch_dbfs"]) == (300, None)
        send_iq(daemon, samples[:RATE // 2])  # twelve blocks
        before = [listener.block() for _ in range(12)]
        assert [block.sequence for block in before] == list(range(12))
        assert before[-1].level_dbfs == pytest.approx(-20, abs=0.01) and before[-1].is_open

        assert listener.tune(frequency_hz=CENTRE_HZ + 10_333.3, id=7)["id"] == 7
        send_iq(daemon, samples[RATE // 2:RATE * 9 // 10])
        after = listener.sound(10)
        assert worst_error_db(after[2000:], 666.7) < -50
        joint = np.concatenate([before[-1].sound, after])
        assert np.abs(np.diff(joint)).max() < 1.05 * 0.5 * 2 * np.pi * 1000 / RATE_HZ

        answer = listener.tune(mode="am", squelch_dbfs=-10)
        assert (answer["low_hz"], answer["frequency_hz"]) == (-5000, CENTRE_HZ + 10_333.3)
        send_iq(daemon, samples[RATE * 9 // 10:RATE])
        block = listener.block()
        assert (block.is_open, block.size, len(block.sound)) == (False, 16, 1920)
        assert block.level_dbfs == pytest.approx(-20, abs=0.01)


def test_a_slow_listener_loses_only_its_own_sound(serve, transport):
    daemon = serve(*PIPE, *transport, stdin=subprocess.PIPE)
    slow_player, slow_socket = open_player(daemon, **NFM), Listener(daemon, **NFM)
    player = open_player(daemon, **NFM)
    second = signals.encode(transmit("nfm", RATE, 50_000, RATE), "cf32")
    heard, seconds = b"", 0
    # The socket alone cannot miss more than was sent.
    while audio_status(daemon)["blocks_dropped"] <= 25 * seconds:
        daemon.send(second)
        seconds += 1
        heard += player.read(2 * RATE_HZ - (0 if heard else 4000))
    assert worst_error_db(from_pcm(heard[WAV_HEAD_BYTES + RATE_HZ:])) < -60
    assert "audio_blocks_dropped_total{" in daemon.request("GET", "/metrics").body.decode()
    slow_player.close()
    slow_socket.socket.shutdown()
    wait_for_listeners(daemon, 1)


@pytest.mark.tsan
def test_sound_follows_the_receiver_through_retunes_rates_and_sweeps(serve, dongles):
    dongles.plug(tones=[(100.051e6, -20)])
    daemon = serve("--rate", RATE, "--gain", 20, *QUIET, env=dongles.env)
    daemon.wait_for_state("running")
    query = {"frequency_hz": "100.05M", "mode": "usb"}

    def hears_the_tone():
        sound = listener.sound(3)
        pitch_hz = np.abs(np.fft.rfft(sound, RATE_HZ)).argmax()
        return abs(pitch_hz - 1000) < 150 and level_db(sound, pitch_hz) > -9

    with Listener(daemon, **query) as listener:
        wait_for(hears_the_tone, "the tone")
        assert daemon.patch(frequency_hz="101M").status == 200
        assert "100.88 MHz to 101.12 MHz" in listener.wait_for_state("outside")["message"]
        wait_for(lambda: not listener.sound(3).any(), "silence")

        assert daemon.patch(frequency_hz="100.1M", sample_rate_hz=271_371).status == 200
        listener.wait_for_state("playing")
        wait_for(hears_the_tone, "the tone at another rate")

        sweep = {"start_hz": "100M", "stop_hz": "101M", "bin_hz": "10k"}
        assert daemon.patch(sweep=sweep).status == 200
        listener.wait_for_state("sweeping")
        assert daemon.request("GET", audio_path(**query)).status == 409
        wait_for(lambda: not listener.sound(3).any(), "silence that keeps coming")
        assert daemon.patch(sweep=False).status == 200
        wait_for(hears_the_tone, "the tone after the sweep")


def test_a_failing_device_ends_the_sound_and_the_next_listener_hears(serve, tmp_path):
    faults = Faults(tmp_path / "faults")
    daemon = serve(*PIPE, stdin=subprocess.PIPE, env=faults.env)
    player = open_player(daemon, **NFM)
    faults.begin("opencl-fails")
    send_iq(daemon, np.zeros(100))
    assert len(player.read()) == WAV_HEAD_BYTES and "there is no sound" in daemon.log
    faults.end("opencl-fails")
    player = open_player(daemon, **NFM)
    send_iq(daemon, transmit("nfm", RATE // 2, 50_000, RATE))
    daemon.process.stdin.close()
    assert sinad_db(between(from_wav(player.read()), 0.2, 0.45)) > 60


def test_wrong_messages_are_answered_and_change_nothing(daemon):
    with Listener(daemon, **NFM) as listener:
        for fields, cause in [({"mode": "x"}, "usb"), ({"volume": 1}, "volume"),
                              ({"low_hz": 1e99, "mode": "am"}, "low_hz"), ({"agc": 3}, "agc"),
                              ({"gain_db": []}, "gain_db"), ({"type": "view"}, "tune"),
                              ({"frequency_hz": None}, "frequency_hz")]:
            assert cause in listener.tune(**fields)["message"]
        for text in ["[1]", "{"]:
            listener.send(text)
            assert listener.message("error")["code"] == "invalid"
        assert listener.tune() == listener.tuning
        listener.tune(frequency_hz=1e300, mode="wfm")
        listener.wait_for_state("outside")
        listener.tune(**NFM)
        wait_for_tone(lambda: listener.sound(5))


def test_a_flood_of_messages_closes_the_socket(daemon):
    with Listener(daemon, **NFM) as listener:
        message = websocket.ABNF.create_frame('{"type": "tune"}', websocket.ABNF.OPCODE_TEXT)
        listener.socket.sock.sendall(message.format() * 1000)
        assert "max_messages_per_s" in listener.message("error")["message"]
        wait_for(lambda: not listener.socket.recv(), "the close")


def test_refusals_are_as_described(daemon):
    wait_for_listeners(daemon, 0)
    api = Checker(daemon)
    for query, cause in [("mode=am", "frequency_hz"), ("frequency_hz=145M", "mode"),
                         ("frequency_hz=146M&mode=am", "144.88 MHz to 145.12 MHz"),
                         ("frequency_hz=145M&mode=am&format=mp3", "opus"),
                         ("frequency_hz=1.45e+8&mode=am&squelch_dbfs=nan", "squelch_dbfs")]:
        assert cause in api.check("GET", RECEIVER + "audio", 400, query)["error"]["message"]
    api.assert_complete()
    api.check("GET", "/api/v1/status")
    assert "low_hz" in daemon.request("GET", audio_path(**NFM, volume=1)).message
    head = daemon.request("HEAD", audio_path(**NFM))
    assert (head.status, head.body, audio_status(daemon)["listeners"]) == (200, b"", 0)


def test_listeners_are_limited_and_a_closed_one_no_longer_counts(daemon):
    wait_for_listeners(daemon, 0)
    remote = {"X-Forwarded-For": "192.0.2.1"}
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            assert stack.enter_context(open_player(daemon, remote, **NFM)).status == 200
        refusal = Reply(open_player(daemon, remote, **NFM))
        assert refusal.status == 429 and "max_listeners_per_address" in refusal.message
        for _ in range(2):
            stack.enter_context(Listener(daemon, **NFM))
        assert "max_listeners is 4" in daemon.request("GET", audio_path(**NFM)).message
        with pytest.raises(websocket.WebSocketBadStatusException, match="429"):
            Listener(daemon, **NFM)
    wait_for_listeners(daemon, 0)
    with open_player(daemon, remote, **NFM) as player:
        assert player.status == 200


def test_broadcast_fm_has_a_lower_limit(serve):
    daemon = serve(*PIPE, "--max-listeners", 80, stdin=subprocess.PIPE)
    wide = {**NFM, "mode": "wfm"}
    players = [open_player(daemon, **wide) for _ in range(11)]
    assert [player.status for player in players] == [200] * 10 + [429]
    with Listener(daemon, **NFM) as listener:
        assert "only 10 listeners" in listener.tune(mode="wfm")["message"]
        players[0].close()
        wait_for_listeners(daemon, 10)
        assert listener.tune(mode="wfm")["mode"] == listener.tune(low_hz="-80k")["mode"] == "wfm"


def test_sound_gets_through_nginx(daemon, tmp_path):
    wait_for_listeners(daemon, 0)
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with nginx(tmp_path, daemon.address) as port:
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE_S, context=tls)
        connection.request("GET", "/sdr" + audio_path(**NFM), headers={"Host": "sdr.example.org"})
        player = connection.getresponse()
        assert player.read(WAV_HEAD_BYTES).startswith(b"RIFF")
        wait_for_tone(lambda: read_sound(player))
        connection.sock.shutdown(socket.SHUT_RDWR)
        wait_for_listeners(daemon, 0)


def test_a_private_server_wants_a_ticket_and_a_reload_ends_open_streams(serve, tmp_path):
    config = tmp_path / "config.json"
    config.write_text("{}")
    daemon = serve("--config", config, *PIPE, stdin=subprocess.PIPE)
    player = open_player(daemon, **NFM)
    config.write_text('{"private": true}')
    daemon.reload()
    assert len(player.read()) == WAV_HEAD_BYTES
    assert daemon.request("GET", audio_path(**NFM)).status == 401
    ticket = daemon.request("POST", "ticket", owner=True).json["ticket"]
    assert open_player(daemon, **NFM, ticket=ticket).status == 200
