"""Settings as a user meets them: flags, the config file, the API, and restarts."""

import json
import re

import pytest

from support.daemon import ROOT, run
from support.dongle import Dongles

pytestmark = pytest.mark.asan

DEMO = ("--source", "demo")


def write_config(tmp_path, **settings):
    path = tmp_path / "config.json"
    path.write_text(json.dumps({"receivers": {"main": settings}}))
    return path


def main_of(daemon):
    return daemon.get("config", owner=True)["receivers"]["main"]


def silent_recording(tmp_path):
    path = tmp_path / "hidden_433.92M_250k.cu8"
    path.write_bytes(b"\x80" * 100_000)
    return path


def assert_fails(result, status, *parts):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for part in parts:
        assert part in result.stderr


@pytest.mark.tsan
def test_precedence_through_restarts(serve, tmp_path):
    config = write_config(tmp_path, source="demo", fps=10, overlap=0.25, window="rect")
    daemon = serve("--config", config, "--fps", "11")
    assert [main_of(daemon)[key] for key in ("fft_size", "overlap", "fps")] == [4096, 0.25, 11]
    reply = daemon.patch(fps=12, window="flattop")
    assert reply.json["receivers"]["main"]["fps"] == 12
    daemon.stop()

    daemon = serve("--config", config, "--fps", "11")
    assert (main_of(daemon)["fps"], main_of(daemon)["window"]) == (11, "flattop")
    assert daemon.patch(window=None).json["receivers"]["main"]["window"] == "rect"
    overrides = [line for line in daemon.log.splitlines() if "overrides the config file" in line]
    assert len(overrides) == 1 and "receivers.main.window" in overrides[0]
    daemon.stop()

    daemon = serve("--config", config)
    assert (main_of(daemon)["fps"], main_of(daemon)["window"]) == (12, "rect")


def test_a_refusal_points_at_its_field_and_a_stale_patch_is_refused(serve, tmp_path):
    config = tmp_path / "two.json"
    config.write_text(json.dumps({"receivers": {"a": {"source": "demo"}, "a.b": {}}}))
    daemon = serve("--config", config, env=Dongles(tmp_path / "usb").env)

    def patch(body):
        return daemon.request("PATCH", "config", body, owner=True)

    for body, field, reason in [
            ({"receivers": {"a.b": {"fps": -1}}}, "/receivers/a.b/fps", "-1 is not"),
            ({"receivers": {"a.b": {"fps": 5, "sample_rate_hz": "500k", "ppm": 1}}},
             "/receivers/a.b/sample_rate_hz", "500"),
            ({"receivers": {"a.b": {"frequency_hz": 433.92}}}, "/receivers/a.b/frequency_hz",
             "write 433.92M"),
            ({"rules": [{"name": "a"}, {"name": "b", "min_duration_s": "soon"}]},
             "/rules/1/min_duration_s", "soon"),
            ({"listen": ":1"}, "/listen", "cannot change")]:
        error = patch(body).json["error"]
        assert error["field"] == field
        assert not error["reason"].startswith(field.split("/")[-1])
        assert reason in error["reason"] and error["message"].endswith(": " + error["reason"])
    assert "field" not in patch("[]").json["error"]

    assert patch({"rules": [{"name": "a"}]}).status == 200
    seen = daemon.get("config", owner=True)
    marks = [{"name": "first", "frequency_hz": "1M"}]
    assert patch({"bookmarks": marks, "expect": seen}).status == 200
    stale = patch({"bookmarks": [], "rules": [], "expect": {"bookmarks": seen["bookmarks"]}})
    assert (stale.status, stale.json["error"]["field"]) == (409, "/bookmarks")
    assert daemon.get("config")["bookmarks"][0]["name"] == "first"
    assert patch({"rules": [], "expect": {"rules": seen["rules"]}}).status == 200


def test_control_characters_in_a_name_stay_out_of_the_metrics(serve):
    daemon = serve(*DEMO)
    bands = [{"name": name, "start_hz": "100M", "stop_hz": "100.1M"} for name in ("a\r", "a\x1b")]
    assert daemon.request("PATCH", "config", {"bands": bands}, owner=True).status == 200
    text = daemon.request("GET", "/metrics").body.decode()
    assert r'band="a\\x0d"' in text and r'band="a\\x1b"' in text
    assert text.replace("\n", "").isprintable()


def test_a_refused_patch_changes_nothing(serve):
    daemon = serve(*DEMO)
    before = daemon.get("config", owner=True)
    good = {"receivers": {"main": {"fps": 5}}}
    refusals = [
        ({"receivers": {"main": {"fps": 5, "fft_size": 63}}}, 400, "receivers.main.fft_size"),
        ({"receivers": {"main": {"fps": 5, "gain": 3}}}, 400, "gain_db"),
        ({"receivers": {"main": {"fps": 5, "sample_rate_hz": 0}}}, 400, "rate"),
        ({**good, "bookmarks": [{"name": "a"}]}, 400, "bookmarks[0].frequency_hz"),
        ('{"receivers": {"main": {"fps": 5}}', 400, "JSON"),
        ("[]", 400, "object"),
        ({"receivers": {"main": {"fps": 5, "source": "-"}}}, 403, "receivers.main.source"),
        ({**good, "listen": "127.0.0.1:1"}, 403, "listen"),
        ({"receivers": {"main": {"fps": 5}, "new": {}}}, 403, "receivers.new"),
        ({"receivers": {"main": None}}, 403, "receivers.main"),
    ]
    for body, status, part in refusals:
        reply = daemon.request("PATCH", "config", body, owner=True)
        assert reply.status == status, body
        assert part in reply.message
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        assert daemon.request("PATCH", "config", good, headers).status == 401

    assert daemon.get("config", owner=True) == before
    assert not (daemon.state_dir / "saved-settings.json").exists()


def test_guests_see_no_paths_or_addresses_and_either_view_patches_back(serve, tmp_path):
    daemon = serve("--source", silent_recording(tmp_path), "--allowed-hosts", "hidden.example")
    owners, guests = daemon.get("config", owner=True), daemon.get("config")
    assert guests["receivers"]["main"]["source"] == "file"
    assert guests["receivers"]["main"]["frequency_hz"] == 433_920_000
    for secret in ("hidden", str(tmp_path), "127.0.0.1", daemon.token):
        assert secret not in json.dumps(guests)
    assert daemon.token not in json.dumps(owners)

    for view in (owners, guests):
        reply = daemon.request("PATCH", "config", view, owner=True)
        assert (reply.status, reply.json) == (200, owners)


def test_saved_values_stay_with_their_source(serve, tmp_path):
    recording = ("--source", silent_recording(tmp_path))
    daemon = serve(*recording)
    assert daemon.patch(frequency_hz="10.489550001 GHz").status == 200
    daemon.stop()

    daemon = serve(*DEMO)
    assert main_of(daemon)["frequency_hz"] == 100e6
    assert daemon.patch(frequency_hz="144M").status == 200
    daemon.stop()

    assert main_of(serve(*recording))["frequency_hz"] == 10_489_550_001


def test_an_import_leaves_a_demos_saved_values_with_the_demo(serve):
    bookmarks = [{"name": "Tower", "frequency_hz": 118e6}]
    daemon = serve(*DEMO)
    assert daemon.request("PATCH", "config", {"bookmarks": bookmarks}, owner=True).status == 200
    daemon.stop()
    log = "".join(f"2024-03-01, 12:00:0{second}, 100000000, 100002000, 1000, 1, -20, -21\n"
                  for second in range(3))
    assert run("import", "-", "--state-dir", daemon.state_dir, input=log).returncode == 0

    config = serve(*DEMO).get("config")
    assert list(config["receivers"]) == ["main", "imported"]
    assert [mark["name"] for mark in config["bookmarks"]] == ["Tower"]


@pytest.mark.tsan
def test_a_patch_that_cannot_be_saved_is_not_applied(serve):
    daemon = serve(*DEMO)
    saved = daemon.state_dir / "saved-settings.json"
    saved.write_text('{"version": 2}')
    reply = daemon.patch(fps=5)
    assert reply.status == 500 and "newer" in reply.message
    assert main_of(daemon)["fps"] == 25
    daemon.stop()

    result = run(*DEMO, "--listen", "127.0.0.1:0", "--state-dir", daemon.state_dir)
    assert_fails(result, 1, str(saved), "newer")
    assert saved.read_text() == '{"version": 2}'


def test_the_sample_config_serves(serve):
    config = serve("--config", ROOT / "config" / "spectrumd.json", *DEMO).get("config")
    assert config["receivers"]["main"]["sample_rate_hz"] == 2.4e6
    assert {"name": "Hydrogen line", "frequency_hz": 1_420_405_752} in config["bookmarks"]
    assert config["band_plan"][0] == {"name": "FM broadcast", "start_hz": 87.5e6, "stop_hz": 108e6}


def test_help_fits_a_screen_and_leads_to_the_rest():
    overview, whole = run("--help").stdout, run("--help-all").stdout
    assert len(overview.splitlines()) <= 23 and max(map(len, overview.splitlines())) <= 80
    assert run("help").stdout == overview
    assert run("help", "psd").stdout == run("psd", "--help").stdout
    assert set(re.findall(r"--[\w-]+", overview)) <= set(re.findall(r"^  (--[\w-]+)", whole, re.M))
    assert re.findall(r"^  (\w+)  ", overview, re.M) == re.findall(r"^  (\w+)  ", whole, re.M)


def test_a_file_in_the_place_of_a_command_is_played(serve, tmp_path):
    path = silent_recording(tmp_path)
    assert main_of(serve(path))["source"] == str(path)
    check = ("--check-config", "--state-dir", tmp_path / "unused")
    assert "valid" in run(path.name, *check, cwd=tmp_path).stdout
    assert_fails(run("absent.cu8", *check), 1, "absent.cu8", "No such file")
    assert_fails(run("--frequency", "1090", *check), 1, "write 1090M")
    assert_fails(run("settings.json", *check), 2, "--config")
    assert_fails(run("detcet"), 2, "the nearest is detect")


@pytest.mark.parametrize("flags, part", [
    (["--frequncy", "1M"], "nearest is --frequency"),
    (["-f", "1M"], "nearest is --frequency"),
    (["-s2.4M"], "nearest is --rate"),
    (["--colour"], "unknown flag --colour (see --help-all)"),
    (["--frequency", "433.92"], "write 433.92M"),
    (["--rate", "2.4"], "write 2.4M"),
    (["--frequency", "433.92", "MHz"], "433.92M"),
    (["--gain", "30", "dB"], "needs quotes"),
    ([ROOT / "README.md"], "not both"),
    (["--frequency", "1,234M"], "ambiguous"),
    (["--fft-size", "64k"], "--fft-size"),
    (["--listen", "8750"], "--listen"),
    (["--window", "two\nlines"], "--window"),
    (["--gain"], "--gain needs a value"),
])
def test_a_bad_flag_is_a_usage_error(tmp_path, flags, part):
    assert_fails(run(*DEMO, "--listen", "127.0.0.1:0", "--state-dir", tmp_path, *flags), 2, part)


@pytest.mark.parametrize("content, part", [
    (None, "No such file"),
    (b"", "empty"),
    (b'{\n"listen": "127.0.0.1:0",\n}', "line 2"),
    ("{}".encode("utf-16"), "UTF-8"),
    (b'{"version": 2}', "newer"),
    (b'{"receivers": {"main": {"fft_size": 1}}}', "receivers.main.fft_size"),
])
def test_a_bad_file_is_named(tmp_path, content, part):
    path = tmp_path / "config.json"
    if content is not None:
        path.write_bytes(content)
    result = run(*DEMO, "--listen", "127.0.0.1:0", "--state-dir", tmp_path, "--config", path)
    assert_fails(result, 1, str(path), part)


def test_help_lists_the_settings():
    result = run("--help-all")
    assert result.returncode == 0
    for part in ("--config FILE", "--frequency HZ", "--[no-]bias-tee", "127.0.0.1:8750"):
        assert part in result.stdout
