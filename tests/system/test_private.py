"""A private server, its tickets, and what a wrong token costs."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import websocket

from support.raw_http import connect, head, read_all, read_reply
from support.stream import Stream

WRONG = {"Authorization": "Bearer wrong"}


def test_a_private_server_shows_nothing_without_the_token(serve):
    daemon = serve("--source", "demo", "--private")
    open_routes = {
        (method, path) for path, item in daemon.get("openapi.json", owner=True)["paths"].items()
        for method in item.keys() - {"parameters"} for receiver in ["main", "absent"]
        if daemon.request(method.upper(), path.format(receiver=receiver, key=1)).status != 401}
    assert open_routes == {("get", "/healthz")}
    assert "private" in daemon.request("GET", "status").message
    assert daemon.get("receivers/main/spectrum", owner=True)["mean_dbfs"]
    assert [daemon.request("GET", path).status for path in ["/", "/healthz"]] == [200, 200]

    url = f"ws://{daemon.address}/api/v1/receivers/main/stream"
    ticket = daemon.request("POST", "ticket", owner=True).json["ticket"]
    with Stream(f"{url}?ticket={ticket}") as stream:
        assert stream.frame().bins == 2048
    with Stream(url, header={"Authorization": f"Bearer {daemon.token}"}) as stream:
        assert stream.frame().bins == 2048
    for query, header in [("", {}), (f"?ticket={ticket}", {}), (f"?ticket={daemon.token}", {}),
                          ("", WRONG)]:
        with pytest.raises(websocket.WebSocketBadStatusException, match="401"):
            Stream(url + query, header=header)


def test_wrong_tokens_wait_and_the_owner_does_not(serve):
    daemon = serve("--source", "demo")

    def try_wrong_token():
        start_s = time.monotonic()
        assert daemon.request("PATCH", "config", {}, WRONG).status == 401
        return time.monotonic() - start_s

    for least_s in [0.1, 0.2, 0.4, 0.8]:
        assert try_wrong_token() > 0.9 * least_s
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(try_wrong_token) for _ in range(8)]
        assert daemon.patch(frequency_hz="101M").status == 200
        assert all(attempt.result() > 1.5 for attempt in tries)
    assert daemon.log.count("a wrong token came from 127.0.0.1") == 1


def test_turning_private_or_changing_the_token_closes_open_sockets(serve, tmp_path):
    config = tmp_path / "config.json"
    config.write_text("{}")
    daemon = serve("--source", "demo", "--config", config)
    with daemon.stream() as guest:
        config.write_text('{"private": true}')
        daemon.reload()
        while guest.socket.recv():
            pass
    with daemon.stream(header={"Authorization": f"Bearer {daemon.token}"}) as owner:
        daemon.reload()
        assert owner.view()["type"] == "view"
        (daemon.state_dir / "token").unlink()
        daemon.reload()
        while owner.socket.recv():
            pass


def test_handshakes_are_no_quick_way_to_try_tokens(serve):
    daemon = serve("--source", "demo", "--private")
    statuses = []
    start_s = time.monotonic()
    for _ in range(20):
        with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
            daemon.stream(header=WRONG)
        statuses.append(refusal.value.status_code)
    assert statuses.count(401) <= 5 + (time.monotonic() - start_s) / 1.6
    assert set(statuses) == {401, 429} and "a wrong token came from" in daemon.log
    ticket = daemon.request("POST", "ticket", owner=True).json["ticket"]
    with Stream(f"ws://{daemon.address}/api/v1/receivers/main/stream?ticket={ticket}") as stream:
        assert stream.frame().bins == 2048


def test_a_new_token_ends_what_the_old_one_began_on_a_public_server(serve):
    daemon = serve("--source", "demo")
    tickets = [daemon.request("POST", "ticket", owner=True).json["ticket"] for _ in range(2)]
    receiver = "/api/v1/receivers/main"
    url = f"ws://{daemon.address}{receiver}/stream?ticket={tickets[0]}"
    as_owner = f"Authorization: Bearer {daemon.token}"
    with (daemon.stream() as guest, Stream(url) as owner, connect(daemon) as waiting,
          connect(daemon) as sound):
        waiting.sendall(head("GET", f"{receiver}/spectrum?seconds=3600", as_owner))
        sound.sendall(head("GET", f"{receiver}/audio?frequency_hz=100.3M&mode=nfm", as_owner))
        assert sound.recv(12) == b"HTTP/1.1 200"
        (daemon.state_dir / "token").unlink()
        daemon.reload()
        while owner.socket.recv():
            pass
        assert read_reply(waiting).status == 401
        read_all(sound)
        assert guest.view()["type"] == "view"
    assert daemon.request("GET", f"{receiver}/iq?ticket={tickets[1]}").status == 401
