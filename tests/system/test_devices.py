"""`spectrumd devices`, and how every command chooses its OpenCL device."""

import re
import subprocess

import pytest

from support import signals
from support.commands import assert_fails, odd_driver
from support.daemon import BINARY, run, wait_for
from support.faults import Faults

TWO_DEVICES = {"POCL_DEVICES": "basic pthread"}


def opencl_names(env=None):
    result = run("devices", env=env)
    assert (result.returncode, result.stderr) == (0, "")
    return re.findall(r"^  (\S.*)\n    (?:cpu|gpu|accelerator), \d+ compute units", result.stdout,
                      re.MULTILINE)


@pytest.fixture
def psd(tmp_path):
    path = signals.write(tmp_path / "tone.cu8", signals.tone(5000, 1, 4))
    return lambda *flags, **options: run("psd", path, "--rate", 4, *flags, **options)


def test_a_device_is_chosen_by_type_or_by_part_of_its_name(psd):
    for choice in "CPU", opencl_names()[-1][2:].swapcase():
        result = psd("--opencl", choice)
        assert (result.returncode, result.stderr) == (0, "")


def test_an_unknown_device_lists_what_is_there(psd):
    assert_fails(psd("--opencl", "abacus"), 1, "abacus", opencl_names()[0])


def test_without_opencl_one_line_names_the_package(psd, tmp_path):
    (tmp_path / "vendors").mkdir()
    env = {"OCL_ICD_VENDORS": str(tmp_path / "vendors")}
    listing = run("devices", env=env)
    assert "Dongles" in listing.stdout
    for result in listing, psd(env=env), run("fft", "--length", 8, env=env), run("bench", env=env):
        assert_fails(result, 1, "pocl-opencl-icd")


def test_an_unwritable_kernel_cache_is_named(psd, tmp_path):
    (tmp_path / "file").touch()
    cache = str(tmp_path / "file" / "cache")
    result = psd("--opencl", "cpu", env={"POCL_CACHE_DIR": cache})
    assert result.returncode == 1
    assert cache in result.stderr and "POCL_CACHE_DIR" in result.stderr


def test_a_build_that_fails_once_is_repeated_and_one_that_keeps_failing_is_named(psd, tmp_path):
    faults = Faults(tmp_path / "faults")
    faults.begin("build-fails-once")
    result = psd(env=faults.env)
    assert (result.returncode, result.stderr, result.stdout) == (0, "", psd().stdout)
    faults.begin("build-fails")
    assert_fails(psd("--opencl", "cpu", env=faults.env), 1, "refused a kernel", "it says")


def test_a_zoom_whose_kernel_cannot_be_built_is_refused_until_it_can(serve, tmp_path):
    faults = Faults(tmp_path / "faults")
    daemon = serve("--source", "demo", env=faults.env)
    daemon.wait_for_state("running")
    path = "receivers/main/spectrum?resolution_hz=40"
    faults.begin("build-fails")
    reply = daemon.request("GET", path)
    assert reply.status == 503 and "refused a kernel" in reply.message
    faults.end("build-fails")
    wait_for(lambda: daemon.request("GET", path).status == 200, "the zoom to work")


def test_a_full_disk_under_the_kernel_cache_is_named(tmp_path):
    in_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=100k none {tmp_path}"
    if subprocess.run([*in_namespace, mount], capture_output=True).returncode:
        pytest.skip("this machine does not let users mount a small disk")
    result = subprocess.run(
        [*in_namespace, f"{mount}; POCL_CACHE_DIR={tmp_path} {BINARY} bench --opencl cpu"],
        capture_output=True, text=True)
    assert result.returncode == 1
    assert "disk under its kernel cache is full" in result.stderr
    assert str(tmp_path) in result.stderr


def test_a_wrong_device_is_refused(psd):
    result = psd("--opencl", "cpu", env=odd_driver(wrong=""))
    assert_fails(result, 1, "wrong FFT")
    assert result.stdout == ""


def test_auto_moves_on_from_a_wrong_device_and_says_so(psd):
    first, second, *_ = opencl_names(TWO_DEVICES)
    result = psd(env={**TWO_DEVICES, **odd_driver(wrong=first)})
    assert result.returncode == 0
    (line,) = result.stderr.splitlines()
    assert f"{first} computes a wrong FFT" in line and f"trying {second}" in line
    assert "\n1,-6.0" in result.stdout
