"""The sample site in the real nginx: TLS, a sub-path and a port of its own."""

import http.client
import json
import re
import socket
import ssl
from urllib.parse import urljoin

import pytest
import websocket

from support.daemon import PATIENCE_S, Daemon, Reply
from support.proxy import nginx
from support.raw_http import assert_refusal
from support.stream import Stream


class Site:
    """Reaches nginx on loopback under the sample's public name."""

    def __init__(self, daemon, port):
        self.daemon, self.port = daemon, port
        self.host = f"sdr.example.org:{port}"
        self.tls = ssl.create_default_context()
        self.tls.check_hostname, self.tls.verify_mode = False, ssl.CERT_NONE

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_S,
                                                 context=self.tls)
        try:
            connection.request(method, path, body, {"Host": self.host, **headers})
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def stream(self, source="127.0.0.1", **options):
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE_S, (source, 0))
        options.setdefault("origin", f"https://{self.host}")
        return Stream(f"wss://127.0.0.1:{self.port}/sdr/api/v1/receivers/main/stream",
                      host=self.host, socket=self.tls.wrap_socket(plain), **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    daemon = Daemon(folder, "--source", "demo", "--allowed-hosts", "sdr.example.org",
                    "--trusted-proxies", "127.0.0.1", "--max-viewers-per-address", 1)
    try:
        with nginx(folder / "nginx", daemon.address) as port:
            daemon.wait_for_state("running")
            yield Site(daemon, port)
    finally:
        daemon.stop()


def test_page_and_its_files_load_under_the_sub_path(site):
    redirect = site.request("GET", "/sdr")
    assert (redirect.status, redirect.headers["Location"]) == (301, "/sdr/")
    page = site.request("GET", "/sdr/")
    assert page.body == site.daemon.request("GET", "/").body
    links = re.findall(r'(?:src|href)="(?!data:|#)([^"]+)"', page.body.decode())
    assert links
    for link in links:
        path = urljoin("/sdr/", link)
        assert path.startswith("/sdr/")
        assert site.request("GET", path).status == 200, link


def test_api_reads_waits_and_takes_the_token(site):
    reply = site.request("GET", "/sdr/api/v1/receivers/main/spectrum?seconds=0.2&bins=16")
    assert len(reply.json["mean_dbfs"]) == 16
    change = json.dumps({"receivers": {"main": {"fps": 20}}})
    assert_refusal(site.request("PATCH", "/sdr/api/v1/config", change), 401, "token")
    reply = site.request("PATCH", "/sdr/api/v1/config", change, Origin=f"https://{site.host}",
                         Authorization=f"Bearer {site.daemon.token}")
    assert reply.json["receivers"]["main"]["fps"] == 20


def test_host_and_origin_are_still_checked(site):
    reply = site.request("GET", "/sdr/api/v1/status", Host="other.example")
    assert_refusal(reply, 403, "allowed_hosts")
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        site.stream(origin="https://other.example")


def test_viewers_get_frames_and_count_by_their_own_address(site):
    with site.stream("127.0.0.2") as first, site.stream("127.0.0.3") as second:
        assert first.view(bins=256, encoding="packed")["bins"] == first.frame().bins == 256
        assert second.frame().bins == 2048
        with pytest.raises(websocket.WebSocketBadStatusException, match="429"):
            site.stream("127.0.0.2", header=["X-Forwarded-For: 192.0.2.1"])
