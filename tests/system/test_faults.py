"""A failing OpenCL device, a pipeline that falls behind, and a wall clock that steps."""

import time

import pytest

from support.daemon import PATIENCE_S, Daemon, wait_for
from support.faults import Faults
from support.playback import SteppedPipe
from support.stream import SAMPLES_LOST


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path / "faults")


def frames_around_a_loss(stream, before):
    while not (after := stream.frame()).flags & SAMPLES_LOST:
        before = after
    return before, after


def test_one_opencl_error_rebuilds_the_pipeline_and_counts_the_loss(serve, faults):
    # The detector's launches would take the one failure.
    source = SteppedPipe(serve, "--no-events", env=faults.env)
    daemon = source.daemon
    with daemon.stream() as stream:
        stream.view(bins=16)
        frames = [source.next_frame(stream) for _ in range(2)]
        faults.begin("opencl-fails-once")
        source.step(2)
        wait_for(lambda: "building the pipeline again" in daemon.log, "the failure")
        frames += source.finish(stream, 4)
    ((before, after),) = [pair for pair in zip(frames, frames[1:]) if pair[1].flags & SAMPLES_LOST]
    gap = after.first_sample - before.first_sample - before.ffts * 2048
    assert daemon.status()["samples_dropped"] == gap > 0 and after is not frames[-1]
    metrics = daemon.request("GET", "/metrics").body.decode()
    assert f'spectrumd_samples_dropped_total{{receiver="main"}} {gap}\n' in metrics


def test_a_pipeline_that_cannot_be_built_is_refused_and_not_saved(serve, faults):
    daemon = serve("--source", "-", "--format", "cu8", "--rate", "1M", env=faults.env)
    faults.begin("opencl-fails")
    reply = daemon.patch(fft_size=512)
    assert reply.status == 400 and "fft_size: OpenCL device" in reply.message
    assert daemon.get("config")["receivers"]["main"]["fft_size"] == 4096
    assert not (daemon.state_dir / "saved-settings.json").exists()


@pytest.mark.asan
def test_a_viewer_whose_fft_cannot_be_built_is_told_and_keeps_the_main_one(serve, faults):
    daemon = serve("--source", "demo", "--no-events", "--frequency", "100M", env=faults.env)
    zoom = {"start_hz": "100M", "stop_hz": "100.3M", "bins": 2048}
    with daemon.stream() as stream:
        stream.socket.settimeout(PATIENCE_S)
        stream.frame()
        faults.begin("build-fails")
        assert stream.view(**zoom)["fft_size"] == 16384
        error = stream.message("error")
        assert error["code"] == "unavailable" and "zoom" in error["message"]
        assert stream.message("view")["fft_size"] == 4096
        assert stream.frame().bin_hz == 2.4e6 / 4096
        assert stream.view()["fft_size"] == 4096

        assert stream.view(persistence=True)["persistence"]
        assert "persistence" in stream.message("error")["message"]
        assert not stream.message("view")["persistence"]

        faults.end("build-fails")

        def zoom_again():
            stream.send({"type": "view", "start_hz": None, "stop_hz": None})
            stream.send({"type": "view", **zoom})
            while stream.message("view")["fft_size"] != 16384:
                pass
            return stream.frame().bin_hz == 2.4e6 / 16384

        wait_for(zoom_again, "the zoom")


def test_a_lost_opencl_device_ends_the_daemon_for_a_restart(tmp_path, faults):
    daemon = Daemon(tmp_path / "daemon", "--source", "demo", env=faults.env)
    try:
        wait_for(lambda: daemon.status()["frames"] > 2, "frames")
        faults.begin("opencl-fails")
        assert "OpenCL" in daemon.wait_for_state("stalled")["error"]
        assert daemon.process.wait(PATIENCE_S) == 1
    finally:
        daemon.process.kill()
    assert "no longer works" in daemon.log.splitlines()[-1]


def test_an_overrun_is_counted_exactly_and_flagged(serve, faults, tmp_path):
    path = tmp_path / "zeros.cf32"
    path.write_bytes(bytes(1 << 20))
    daemon = serve("--source", path, "--rate", "1M", "--rewind", "1", "--overlap", "0",
                   env=faults.env)
    with daemon.stream() as stream:
        stream.view(bins=16)
        last = stream.frames(2)[-1]
        faults.begin("opencl-hangs")
        ring_samples = 1e6
        wait_for(lambda: (status := daemon.status())["samples_in"] - status["samples_processed"]
                 - status["samples_dropped"] > 1.1 * ring_samples, "a full ring")
        faults.end("opencl-hangs")
        before, after = frames_around_a_loss(stream, last)
    gap = after.first_sample - before.first_sample - before.ffts * 4096
    assert daemon.status()["samples_dropped"] > gap - 4096 > ring_samples / 2
    assert after.time - before.time - before.duration_s == pytest.approx(gap / 1e6, rel=0.05)


def test_a_clock_step_moves_the_labels_and_nothing_else(serve, faults):
    source = SteppedPipe(serve, env=faults.env)
    daemon = source.daemon
    reply = daemon.request("POST", "receivers/main/integrations?seconds=0.8")
    with daemon.stream() as stream:
        stream.view(fps=5, bins=16)
        source.step(10)
        frames = stream.frames(1)
        faults.begin("clock-a-day-back")
        frames += source.finish(stream, 20)
    assert frames[0].time == pytest.approx(time.time(), abs=3600)
    assert frames[-1].time == pytest.approx(time.time() - 86400, abs=3600)
    assert 6 <= len(frames) <= 10  # of 30, and a step in time ends a merged frame early
    for before, after in zip(frames, frames[1:]):
        assert after.first_sample == before.first_sample + before.ffts * 2048
        assert after.sequence == before.sequence + 1 and not after.flags & SAMPLES_LOST

    integration = daemon.get(f"receivers/main/integrations/{reply.json['key']}")
    assert integration["state"] == "done"
    assert integration["duration_s"] == pytest.approx(0.8, abs=0.05)
    status = daemon.get("status")
    assert 0 < status["uptime_s"] < 3600 and status["receivers"]["main"]["samples_dropped"] == 0


def test_a_stop_does_not_wait_for_a_driver_that_hangs(serve, faults):
    daemon = serve("--source", "demo", env=faults.env)
    faults.begin("opencl-hangs")
    wait_for(lambda: (status := daemon.status())["samples_in"] - status["samples_processed"] > 1e6,
             "the hang")
    daemon.stop()
    assert "without waiting" in daemon.log
