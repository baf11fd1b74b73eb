"""The scripts' decisions, in a copy of scripts/ with stand-ins for apt, CMake and the daemon."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


class Checkout:
    def __init__(self, folder):
        self.folder = folder / "a checkout"
        shutil.copytree(SCRIPTS, self.folder / "scripts")
        self.packages("[build]\n[run]\n")
        self.program("bin/cmake", "cat; echo building")
        self.program("bin/dpkg-query", '[[ $3 == have-* ]] && echo installed')
        self.program("bin/apt-cache", '[[ $2 == offered ]] && echo "$2 | 1.0"')
        self.program("bin/apt-get", 'echo "apt-get $*"')
        self.program("bin/sudo", '"$@"')

    def packages(self, text):
        (self.folder / "scripts" / "packages.txt").write_text(text)

    def program(self, name, body):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/bash\n{body}\n")
        path.chmod(0o755)

    def run(self, name, *arguments):
        return subprocess.run([self.folder / name, *arguments], input="samples", text=True,
                              env={"PATH": f"{self.folder}/bin:/usr/bin:/bin"},
                              capture_output=True, timeout=60, check=False)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize("devices, given, passed, said", [
    ("none", [], "--source demo", "serving the demo"),
    ("none", ["--gain", "3"], "--source demo --gain 3", "serving the demo"),
    ("rtlsdr:00000001", ["--gain", "3"], "--gain 3", "found an RTL-SDR"),
    ("none", ["--source=-"], "--source=-", None),
    ("none", ["--config", "a.json"], "--config a.json", None),
    ("none", ["psd", "-"], "psd -", None),
])
def test_run_chooses_a_source_only_if_the_user_did_not(checkout, devices, given, passed, said):
    checkout.program("build/spectrumd",
                     f'if [[ $1 == devices ]]; then echo {devices}; else echo "$*"; cat; fi')
    result = checkout.run("scripts/run", *given)
    assert result.stdout == f"{passed}\nsamples"
    assert said in result.stderr if said else "RTL-SDR" not in result.stderr


def test_only_missing_packages_are_installed(checkout):
    checkout.packages("[a]\nhave-x\nlacking\nshell bash\noffered?\nretired?\n[b]\nunasked\n")
    result = checkout.run("scripts/install-packages", "a")
    assert result.returncode == 0
    assert result.stderr.endswith("--no-install-recommends lacking offered\n")


def test_apt_is_left_alone_when_all_is_there(checkout):
    checkout.packages("[a]\nhave-x\nshell bash\nretired?\n")
    result = checkout.run("scripts/install-packages", "a")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert checkout.run("scripts/install-packages", "typo", "a").returncode == 1


@pytest.mark.parametrize("kind", ["stage", "start_stage"])
def test_a_failure_inside_a_stage_fails_the_script_after_the_other_stages(checkout, kind):
    checkout.program("scripts/example", f"""
        set -euo pipefail
        source "$(dirname "$0")/common.sh"
        fail_halfway() {{ false; true; }}
        {kind} first fail_halfway
        {kind} second echo reached
        finish_stages""")
    result = checkout.run("scripts/example")
    assert result.returncode == 1
    assert "reached" in result.stdout
    assert result.stderr.endswith("failed: first\n")


@pytest.mark.parametrize("markers, status, prefix, failed", [
    ("", 0, "", ""), ("a or b", 0, "(a or b) and ", ""), ("", 1, "", "tests,tests, realtime"),
    ("", 5, "", "tests")])  # pytest's status if it selects no test
def test_realtime_tests_run_after_the_others_and_alone(checkout, markers, status, prefix, failed):
    checkout.program("bin/python", f'echo "ran ${{*:3}}"; exit {status}')
    checkout.program("scripts/example", f"""
        set -euo pipefail
        source "$(dirname "$0")/common.sh"
        python=python
        pytest_stages tests "{markers}" env
        finish_stages""")
    result = checkout.run("scripts/example")
    parallel, alone = [line for line in result.stdout.splitlines() if line.startswith("ran ")]
    assert parallel.startswith(f"ran -m {prefix}not realtime --numprocesses ")
    assert alone == f"ran -m {prefix}realtime"
    assert result.stderr.partition("failed: ")[2].strip() == failed
