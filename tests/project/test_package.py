"""What `cmake --install` and CPack make of the build. scripts/try-package runs the result."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.daemon import BINARY, ROOT
from support.tools import find_tool

BUILD = Path(BINARY).parent
UNIT = "lib/systemd/system/spectrumd.service"


def output(*command, **options):
    result = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(prefix):
    output("cmake", "--install", BUILD, "--prefix", prefix)


@pytest.fixture
def prefix(tmp_path):
    install(tmp_path / "a prefix")
    return tmp_path / "a prefix"


def analyze(*arguments):
    tools = ROOT / "build-tools"
    libraries = [*tools.glob("**/lib/*-linux-*"), *tools.glob("**/lib/**/systemd")]
    return output(find_tool("systemd-analyze"), *arguments, env={
        **os.environ, "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
        "SYSTEMD_UNIT_PATH": f"{tools}/lib/systemd/system:{tools}/usr/lib/systemd/system:"})


def test_the_package_is_complete_and_lintian_finds_no_error(tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("spectrumd_*.deb")
    output("lintian", "--fail-on", "error", package)

    tree = tmp_path / "tree"
    output("dpkg-deb", "--raw-extract", package, tree)
    for pattern in ["bin/spectrumd", "lib/**/libspectrumfft.so.0", "lib/udev/rules.d/*.rules",
                    "lib/modprobe.d/*.conf", "lib/sysusers.d/spectrumd.conf",
                    "share/man/man1/spectrumd.1.gz", "share/bash-completion/completions/spectrumd",
                    "share/doc/spectrumd/docs/deployment.md"]:
        assert any((tree / "usr").glob(pattern)), pattern
    (config,) = (tree / "DEBIAN/conffiles").read_text().split()
    unit = (tree / "usr" / UNIT).read_text()
    assert f'ExecStart="/usr/bin/spectrumd" --config "{config}"' in unit
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "pocl-opencl-icd" in depends and "librtlsdr" in depends
    has_plugin = any(Path("/usr/lib").glob("*/libwebsockets-evlib_uv.so"))
    assert ("libwebsockets-evlib-uv" in depends) == has_plugin


def test_the_unit_is_valid_and_hardened(prefix):
    # Without --recursive-errors, a misspelt key would pass.
    analyze("verify", "--recursive-errors=no", "--man=no", prefix / UNIT)
    analyze("security", "--offline=true", "--threshold=25", prefix / UNIT)


def test_the_installed_unit_runs_the_installed_program_on_the_installed_config(prefix, tmp_path):
    command = shlex.split(re.search("^ExecStart=(.*)", (prefix / UNIT).read_text(), re.M)[1])
    assert command == [f"{prefix}/bin/spectrumd", "--config", f"{prefix}/etc/spectrumd.json"]
    assert "valid" in output(*command, "--check-config", "--state-dir", tmp_path, cwd="/")
    assert str(ROOT) not in output("ldd", command[0])


def test_installing_again_keeps_an_edited_config(prefix):
    config = prefix / "etc/spectrumd.json"
    config.write_text("{}")
    install(prefix)
    assert config.read_text() == "{}"


def test_the_manual_page_has_every_word_of_every_help(prefix):
    page = output("man", "--local-file", prefix / "share/man/man1/spectrumd.1.gz",
                  env={**os.environ, "MANWIDTH": "1000", "LC_ALL": "C"})
    serving, others = output(BINARY, "--help-all").split("Other commands")
    commands = re.findall(r"^  (\w+)", others, re.M)
    assert "psd" in commands
    for text in [serving, *(output(BINARY, command, "--help") for command in commands)]:
        for part in re.split("Usage:|\n\n|Flags:", text):
            assert " ".join(part.split()) in " ".join(page.split())
    assert re.search(r"^ +-f LOW:HIGH:BIN$", page, re.M), "a flag heads its description"


@pytest.mark.parametrize("typed, offered", [
    ("po", ["power"]),
    ("de", ["devices", "demod", "detect"]),
    ("power -P", ["-P"]),
    ("power -1 -T", ["-T"]),
    ("power -w bl", ["blackman", "blackman-harris"]),
    ("demod --mode ", ["am", "nfm", "wfm", "usb", "lsb", "cw"]),
    ("demod --agc ", ["slow", "fast", "off"]),
    ("import --date-order ", ["dmy", "mdy", "ymd"]),
    ("fft --output ", ["complex", "power", "polar"]),
    ("import --receiver ", []),
    ("--ff", ["--fft-size"]),
    ("--no-bi", ["--no-bias-tee"]),
    ("--bias-tee --bi", ["--bias-tee"]),
    ("--max-anon", ["--max-anonymous-integration-s"]),
    ("fft --in", ["--inverse", "--input-length"]),
    ("psd --listen", []),
    ("psd --window ", ["hann", "rect", "hamming", "blackman-harris", "flattop"]),
    ("--format = cs", ["cs8", "cs16"]),
    ("--config ", []),
])
def test_completion(typed, offered):
    script = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
        _spectrumd "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    assert output("bash", "-c", script, "bash", ROOT / "packaging/completion.bash", BINARY,
                  *typed.split(" ")).split() == offered
