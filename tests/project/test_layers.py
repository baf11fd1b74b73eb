"""A folder of daemon/ includes only folders of earlier layers, and a feature earlier features."""

import re
from pathlib import Path

import pytest

DAEMON = Path(__file__).resolve().parents[2] / "daemon"


def read_layers(daemon):
    """The rank of each folder, from the two CMakeLists.txt."""
    layers = {}
    sections = re.split(r"^# Layer (\d+)", (daemon / "CMakeLists.txt").read_text(), flags=re.M)
    for number, text in zip(sections[1::2], sections[2::2]):
        for folder in re.findall(r"^(?:daemon_module|add_subdirectory)\((\w+)", text, flags=re.M):
            layers[folder] = (int(number), 0)
    listed = (daemon / "features/CMakeLists.txt").read_text()
    for index, name in enumerate(re.findall(r"^feature\((\w+)", listed, flags=re.M)):
        layers[f"features/{name}"] = (layers["features"][0], index - len(listed))
    return layers


def folder_of(path, daemon):
    parts = path.relative_to(daemon).parts[:-1]
    return "/".join(parts[:2] if parts[0] == "features" else parts[:1])


def included_folders(path, daemon):
    """The folders of daemon/ in which the compiler could find this file's includes."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), flags=re.M):
        # The FFT library puts its own folder on its users' include path.
        for base in (path.parent, daemon, daemon / "fft"):
            header = (base / name).resolve()
            if header.is_file() and daemon in header.parents:
                yield folder_of(header, daemon)
                break


def find_faults(daemon):
    layers = read_layers(daemon)
    for path in sorted(daemon.glob("*/**/*.[ch]")):
        folder = folder_of(path, daemon)
        if folder not in layers:
            yield f"{folder} has no layer"
            continue
        for other in included_folders(path, daemon):
            if other != folder and layers.get(other, layers[folder]) >= layers[folder]:
                yield f"{path.relative_to(daemon)} includes {other}"


def test_folders_include_only_earlier_layers():
    assert read_layers(DAEMON)["base"] == (0, 0)
    assert list(find_faults(DAEMON)) == []


@pytest.mark.parametrize("folder, include, faults", [
    ("left", '"low/a.h"', []),
    ("left", '"right/a.h"', ["left/b.c includes right"]),
    ("left", '"../right/a.h"', ["left/b.c includes right"]),
    ("low", "<left/a.h>", ["low/b.c includes left"]),
    ("stray", "<stdio.h>", ["stray has no layer"]),
    ("features/two", '"features/one/a.h"', []),
    ("features/one", '"features/two/a.h"', ["features/one/b.c includes features/two"]),
    ("left", '"features/one/a.h"', ["left/b.c includes features/one"]),
])
def test_the_check_finds_each_kind_of_fault(tmp_path, folder, include, faults):
    (tmp_path / "CMakeLists.txt").write_text(
        "# Layer 0\ndaemon_module(low)\n# Layer 1\ndaemon_module(left)\ndaemon_module(right)\n"
        "# Layer 2\nadd_subdirectory(features)\n")
    for name in ("low", "left", "right", "features/one", "features/two"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "a.h").touch()
    (tmp_path / "features/CMakeLists.txt").write_text("feature(one)\nfeature(two)\n")
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "b.c").write_text(f"#include {include}\n")
    assert list(find_faults(tmp_path)) == faults
