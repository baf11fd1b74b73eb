"""`spectrumd fft` against NumPy. Each plan costs a compile, so cases combine several flags."""

import subprocess

import numpy as np
import pytest

from support.commands import assert_fails
from support.daemon import BINARY, PATIENCE_S, run


def random_rows(shape, is_real=False):
    values = np.random.default_rng(3).standard_normal((*shape, 2)).astype("f4").astype(float)
    return values[..., 0] if is_real else values.view(complex)[..., 0]


def transform(data, *flags):
    result = run("fft", *flags, input=data, text=False)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def assert_close(ours, right, tolerance=3e-6):
    assert np.linalg.norm(ours.reshape(right.shape) - right) <= tolerance * np.linalg.norm(right)


@pytest.mark.parametrize("length, rows", [(1, 5), (60, 1), (60, 20_000), (97, 3)])
def test_forward(length, rows):
    data = random_rows((rows, length))
    output = transform(data.astype("<c8").tobytes(), "--length", length)
    assert_close(np.frombuffer(output, "<c8"), np.fft.fft(data))


def test_inverse_is_not_scaled_unless_asked():
    data = random_rows((4, 60))
    for flags, scale in ([], 60), (["--normalize"], 1):
        output = transform(data.astype("<c8").tobytes(), "--length", 60, "--inverse", *flags)
        assert_close(np.frombuffer(output, "<c8"), np.fft.ifft(data) * scale)


def test_double_with_padding():
    data = random_rows((3, 20)) / 3
    output = transform(data.astype("<c16").tobytes(), "--length", 32, "--input-length", 20,
                       "--double", "--normalize")
    assert_close(np.frombuffer(output, "<c16"), np.fft.fft(data, 32) / 32, 1e-14)


@pytest.mark.parametrize("groups, stride", [(1, 2), (5000, 7), (2, 30_000)])
def test_strided_real_rows_cut_to_power(groups, stride):
    data = random_rows((groups, 45, stride), is_real=True)
    output = transform(data.astype("<f4").tobytes(), "--length", 32, "--input-length", 45, "--real",
                       "--stride", stride, "--output", "power")
    assert_close(np.frombuffer(output, "<f4"), abs(np.fft.fft(data, 32, axis=1)) ** 2)


def test_polar_is_right_at_zero_and_on_the_negative_axis():
    data = np.vstack([np.zeros(8), -np.eye(8)[0], random_rows((3, 8))])
    output = transform(data.astype("<c8").tobytes(), "--length", 8, "--output", "Polar")
    magnitude, phase = np.frombuffer(output, "<f4").reshape(-1, 8, 2).transpose(2, 0, 1)
    assert_close(magnitude * np.exp(1j * phase), np.fft.fft(data))
    assert (phase[0] == 0).all()
    np.testing.assert_allclose(phase[1], np.pi, 1e-6)


def test_no_rows_give_no_output():
    assert transform(b"", "--length", 60) == b""


def test_each_row_is_answered_before_the_next_comes():
    with subprocess.Popen([BINARY, "fft", "--length", "60"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        rows = random_rows((3, 60))
        data = rows.astype("<c8").tobytes()
        for index, piece in enumerate([data[:483], data[483:1001], data[1001:]]):
            process.stdin.write(piece)
            process.stdin.flush()
            assert_close(np.frombuffer(process.stdout.read(480), "<c8"), np.fft.fft(rows[index]))
    assert process.returncode == 0


def test_a_cut_last_row_is_an_error_after_the_whole_ones():
    data = random_rows((3, 60))
    result = run("fft", "--length", 60, input=data.astype("<c8").tobytes()[:-5], text=False)
    assert_fails(result, 1, "row 3", "475 of its 480 bytes")
    assert_close(np.frombuffer(result.stdout, "<c8"), np.fft.fft(data[:2]))


def test_a_full_disk_is_an_error():
    with open("/dev/full", "wb") as full:
        result = subprocess.run([BINARY, "fft", "--length", "60"], input=bytes(480), stdout=full,
                                stderr=subprocess.PIPE, timeout=PATIENCE_S, check=False)
    assert_fails(result, 1, "stdout")


@pytest.mark.parametrize("flags, cause", [
    ("", "--length"),
    ("--length 0", "--length"),
    ("--length 2.5", "--length"),
    ("--length 16777217", "16777216"),
    ("--length 8 --stride -1", "--stride"),
    ("--length 8 --input-length many", "--input-length"),
    ("--length 8 --output decibels", "polar"),
    ("--length 1048576 --stride 1000000", "MiB"),
])
def test_bad_flags_are_named(flags, cause):
    assert_fails(run("fft", *flags.split()), 2, cause)
