"""`spectrumd bench`: the table's shape, never the speed."""

import math

import pytest

from support.commands import assert_fails
from support.daemon import run


def test_each_size_gets_a_row_under_the_name_of_the_device():
    result = run("bench", "--fft-size", "4096, 512", "--seconds", "0.01")
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    assert lines[0].rpartition(" (")[0] in run("devices").stdout
    for line, size in zip(lines[-2:], (4096, 512)):
        first, *speeds = map(float, line.split())
        assert first == size and len(speeds) == 4
        assert all(0 < speed < math.inf for speed in speeds)


@pytest.mark.parametrize("flag, value", [("--fft-size", "63"), ("--fft-size", "64,x"),
                                         ("--fft-size", ","), ("--seconds", "0")])
def test_bad_flags_are_named(flag, value):
    assert_fails(run("bench", flag, value), 2, flag)
