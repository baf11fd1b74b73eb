"""HTTP byte by byte, for requests that no proper client would send."""

import http.client
import socket

import websocket

from support.daemon import PATIENCE_S, Reply


def head(method="GET", path="/api/v1/status", *headers):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def connect(daemon, data=b"", half_close=False):
    client = socket.create_connection((daemon.host, daemon.port), PATIENCE_S)
    if daemon.tls:
        client = daemon.tls.wrap_socket(client)
    client.sendall(data)
    if half_close:
        stop_sending(client)
    return client


def stop_sending(client):
    # A TLS socket's own shutdown would also stop it decrypting.
    socket.socket.shutdown(client, socket.SHUT_WR)


def next_reply(client, method="GET"):
    response = http.client.HTTPResponse(client, method=method)
    response.begin()
    return Reply(response)


def read_reply(client):
    """Reads one reply, and closes the socket."""
    with client:
        return next_reply(client)


def read_all(client):
    with client, client.makefile("rb") as file:
        return file.read()


def exchange(daemon, data, half_close=False):
    return read_reply(connect(daemon, data, half_close))


def handshake(daemon, *headers):
    """The reply to a WebSocket handshake, whether it succeeds or not."""
    return exchange(daemon, head("GET", "/api/v1/receivers/main/stream", "Connection: Upgrade",
                                 "Upgrade: websocket", "Sec-WebSocket-Version: 13",
                                 "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==", *headers))


def assert_refusal(reply, status, cause):
    assert reply.status == status, reply.body
    assert reply.headers["Content-Type"].startswith("application/json")
    assert reply.json["error"]["code"]
    assert cause in reply.message, reply.message


def close_code(stream):
    """Reads a Stream up to the server's close frame."""
    while (frame := stream.socket.recv_frame()).opcode != websocket.ABNF.OPCODE_CLOSE:
        pass
    return int.from_bytes(frame.data[:2], "big")
