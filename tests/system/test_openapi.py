"""Real replies against the API's description, and the manual's examples."""

import json
import re
import subprocess
import sys

import pytest

from support.daemon import ROOT, wait_for
from support.openapi import RECEIVER, Checker, operations


def test_every_route_is_described_and_answers_as_described(serve):
    daemon = serve("--source", "demo")
    daemon.wait_for_state("running")
    api = Checker(daemon)
    marks = {"bookmarks": [{"name": "a", "frequency_hz": "1M", "bandwidth_hz": "1k"}],
             "band_plan": [{"name": "b", "start_hz": "1M", "stop_hz": "2M"}],
             "bands": [{"name": "c", "start_hz": "1M", "stop_hz": "2M", "receiver": "main"}]}
    api.check("PATCH", "/api/v1/config", body=marks, owner=True)
    api.check("PATCH", "/api/v1/config", 401, body={})
    api.check("PATCH", "/api/v1/config", 400, body={"x": 1}, owner=True)
    api.check("PATCH", "/api/v1/config", 403, body={"listen": "127.0.0.1:1"}, owner=True)
    api.check("POST", "/api/v1/ticket", owner=True)
    for path in ["/healthz", "/metrics", "/api/v1/openapi.json", "/api/v1/status", "/api/v1/access",
                 "/api/v1/config", RECEIVER + "capabilities", RECEIVER + "measure"]:
        api.check("GET", path)
    api.check("GET", RECEIVER + "spectrum", 200,
              "start_hz=99M&stop_hz=101M&bins=8&merge=mean&seconds=0.1&resolution_hz=1k")
    api.check("GET", RECEIVER + "spectrum", 400, "bins=0")
    api.check("GET", RECEIVER + "spectrum", 429, "seconds=1h")
    api.check("GET", RECEIVER + "stream", 426)
    wait_for(lambda: api.check("GET", "/api/v1/overview", 200, "after=0")["receivers"]["main"])

    key = api.names["key"] = api.check("POST", RECEIVER + "integrations", 201, "seconds=0.1")["key"]
    integration = RECEIVER + "integrations/{key}"
    wait_for(lambda: api.check("GET", integration, 200, "bins=8")["state"] == "done", "its end")
    api.check("GET", RECEIVER + "measure", 200, f"integration={key}&peaks=2&occupied_percent=90")
    api.check("PATCH", integration, body={"running": False})
    api.check("POST", RECEIVER + "integrations", 201, "seconds=9&name=a&repeat=2", owner=True)
    api.check("GET", RECEIVER + "integrations", owner=True)
    api.check("POST", RECEIVER + "calibrate", 409, "true_frequency_hz=100M", owner=True)
    api.check("DELETE", integration)
    api.check("GET", integration, 404)

    api.assert_complete()

    code = "".join(path.read_text() for path in (ROOT / "daemon").rglob("*.c"))
    routed = re.findall(r'\{"(?:GET|POST|PATCH|PUT|DELETE)",\s+(?:ROUTE_\w+ "|"/)', code)
    assert len(routed) == len(operations(api.document)), "a route has no description"


def run_example(daemon, language, interpreter):
    manual = (ROOT / "docs" / "api.md").read_text()
    code = "".join(re.findall(rf"(?s)```{language}\n(.*?)```", manual))
    code = code.replace("seq 288", "seq 1").replace("seconds=5min", "seconds=0.2")
    code = code.replace("127.0.0.1:8750", daemon.address)
    code = code.replace("~/.local/state/spectrumd", str(daemon.state_dir))
    return subprocess.run(interpreter, input=code, text=True, stdout=subprocess.PIPE,
                          cwd=daemon.state_dir.parent, check=True).stdout


def test_the_examples_in_the_manual_work(serve):
    daemon = serve("--source", "demo")
    output = run_example(daemon, "sh", ["sh", "-e"])
    config, end = json.JSONDecoder().raw_decode(output)
    assert config["receivers"]["main"]["frequency_hz"] == 433.92e6
    assert json.loads(output[end:])["bandwidth_hz"] == pytest.approx(200e3, abs=600)

    (saved,) = daemon.state_dir.parent.glob("*Z.json")
    assert json.loads(saved.read_text())["duration_s"] >= 0.2

    lines = run_example(daemon, "python", [sys.executable]).splitlines()
    assert [float(line.split()[1]) for line in lines] == pytest.approx([433.92e6] * 10, abs=1.2e6)
