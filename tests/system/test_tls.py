"""What is particular to TLS. test_http.py runs the transport's other tests through it too."""

import contextlib
import os
import pty
import signal
import socket
import ssl
import subprocess
import urllib.request

import pytest

from support import process
from support.certificates import make_certificate, openssl, tls_flags
from support.daemon import BINARY, PATIENCE_S, Daemon, run, wait_for
from support.raw_http import assert_refusal, connect, head, read_all, read_reply

pytestmark = pytest.mark.asan

DEMO = ("--source", "demo")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """site.pem is issued by middle.pem, and that by root.pem. chain.pem holds the first two."""
    folder = tmp_path_factory.mktemp("certificates")
    middle = make_certificate(folder, "middle", issuer=make_certificate(folder, "root"))
    certificate, key = make_certificate(folder, "site", issuer=middle)
    make_certificate(folder, "edwards", key_type=["ed25519"])
    make_certificate(folder, "weak", key_type=["rsa:512"])
    chain = certificate.read_text() + middle[0].read_text()
    (folder / "chain.pem").write_text(chain)
    (folder / "cut.pem").write_text(chain[:-200])
    (folder / "empty").touch()
    (folder / "windows.pem").write_text("\ufeff" + key.read_text() + chain, newline="\r\n")
    os.mkfifo(folder / "pipe")
    openssl("x509", "-in", certificate, "-outform", "DER", "-out", folder / "site.der")
    for name, options in ("locked.key", []), ("locked-old.key", ["-traditional"]):
        openssl("pkey", "-in", key, "-aes128", "-passout", "pass:secret", *options,
                "-out", folder / name)
    return folder


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("tls")
    # The floor on versions must be the daemon's own, not the system's.
    (folder / "lax.cnf").write_text("openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n"
                                    "[c]\nCipherString = DEFAULT@SECLEVEL=0\n")
    running = Daemon(folder, *DEMO, *tls_flags(files / "chain.pem", files / "site.key"),
                     env={"OPENSSL_CONF": str(folder / "lax.cnf")})
    try:
        running.wait_for_state("running")
        yield running
    finally:
        running.stop()


def connect_plainly(daemon, data=b""):
    client = socket.create_connection((daemon.host, daemon.port), PATIENCE_S)
    client.sendall(data)
    return client


def start_tls(daemon, context):
    return context.wrap_socket(connect_plainly(daemon), server_hostname=daemon.host)


def client_hello(daemon):
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        daemon.tls.wrap_bio(ssl.MemoryBIO(), outgoing).do_handshake()
    return outgoing.read()


def served_certificate(daemon):
    with connect(daemon) as client:
        return ssl.DER_cert_to_PEM_cert(client.getpeercert(binary_form=True))


def test_page_api_and_stream_reach_a_client_that_trusts_only_the_root(daemon, files):
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=files / "root.pem")))
    with opener.open(f"https://{daemon.address}/") as page:
        assert b"<html" in page.read()
    assert daemon.request("PATCH", "config", "{}".ljust(2**20), owner=True).status == 200
    with daemon.stream(origin=f"https://{daemon.address}") as stream:
        assert stream.view(bins=64)["bins"] == stream.frame().bins == 64


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_no_old_versions_and_no_http2(daemon, files):
    context = ssl.create_default_context(cafile=files / "root.pem")
    context.set_ciphers("DEFAULT@SECLEVEL=0")
    context.set_alpn_protocols(["h2", "http/1.1"])
    for version in ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2:
        context.minimum_version = context.maximum_version = version
        client = start_tls(daemon, context)
        assert client.selected_alpn_protocol() != "h2"
        client.sendall(head())
        assert read_reply(client).status == 200
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        start_tls(daemon, context)


def test_plain_http_and_noise_get_a_quick_end(daemon):
    for data in head(), head("PATCH", "/", "Content-Length: 99999") + bytes(99999):
        assert_refusal(read_reply(connect_plainly(daemon, data)), 400, "https://")
    assert len(read_all(connect_plainly(daemon, bytes(range(256))))) <= len(b"alert..")
    client = connect(daemon, head()[:-2])
    socket.socket.sendall(client, bytes(range(256)))
    with pytest.raises(ssl.SSLError):
        read_all(client)
    assert daemon.get("status")["version"]


def test_stalled_handshakes_hold_up_nobody_and_end(daemon):
    pid, hello = daemon.process.pid, client_hello(daemon)
    before = set(process.socket_inodes(pid))
    with daemon.stream() as stream:
        stream.view(bins=16)
        stalled = [connect_plainly(daemon, data) for data in [b"", hello[:20], hello] * 50]
        assert daemon.get("status")["viewers"] >= 1
        process.wait_until_asleep(pid, thread=pid)
        assert [bool(read_all(client)) for client in stalled] == [False, False, True] * 50
        sequences = [frame.sequence for frame in stream.frames(100)]
    assert sequences == list(range(sequences[0], sequences[0] + 100))
    wait_for(lambda: set(process.socket_inodes(pid)) <= before, "the sockets to be closed")


@pytest.mark.parametrize("certificate, key, words", [
    ("absent", "site.key", ["tls_certificate", "absent", "No such file"]),
    ("site.pem", "absent", ["tls_key", "absent", "No such file"]),
    ("pipe", "site.key", ["tls_certificate", "not a file"]),
    ("empty", "site.key", ["tls_certificate", "PEM"]),
    ("site.der", "site.key", ["tls_certificate", "PEM"]),
    ("cut.pem", "site.key", ["tls_certificate", "PEM"]),
    ("site.key", "site.pem", ["tls_certificate", "PEM"]),
    ("weak.pem", "weak.key", ["tls_certificate", "key too small"]),
    ("site.pem", "site.pem", ["tls_key", "no PEM private key"]),
    ("site.pem", "locked.key", ["tls_key", "encrypted"]),
    ("site.pem", "locked-old.key", ["tls_key", "encrypted"]),
    ("site.pem", "root.key", ["root.key", "does not match", "site.pem"]),
    ("site.pem", "edwards.key", ["edwards.key", "does not match", "site.pem"]),
])
@pytest.mark.parametrize("mode", [[], ["--check-config"]], ids=["start", "check"])
def test_bad_file_is_one_clear_line(files, tmp_path, certificate, key, words, mode):
    result = run(*DEMO, "--listen", "127.0.0.1:0", "--state-dir", tmp_path, *mode,
                 *tls_flags(files / certificate, files / key))
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert all(word in line for word in words), line


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads any file")
def test_unreadable_key_is_named(tmp_path):
    certificate, key = make_certificate(tmp_path)
    key.chmod(0)
    result = run(*DEMO, "--state-dir", tmp_path, "--check-config", *tls_flags(certificate, key))
    assert result.returncode == 1 and f"{key}: Permission denied" in result.stderr


def test_one_file_from_windows_may_hold_both(files, tmp_path):
    result = run(*DEMO, "--state-dir", tmp_path, "--check-config",
                 *tls_flags(files / "windows.pem", files / "windows.pem"))
    assert result.returncode == 0, result.stderr


def test_reload_takes_a_renewed_certificate_but_not_a_bad_one(serve, tmp_path):
    certificate, key = make_certificate(tmp_path)
    daemon = serve(*DEMO, *tls_flags(certificate, key))
    with daemon.stream() as stream:
        stream.view(bins=16)
        first = stream.frame().sequence
        make_certificate(tmp_path, key_type=["rsa:2048"])
        renewed = certificate.read_text()
        assert served_certificate(daemon) != renewed
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: served_certificate(daemon) == renewed, "the new certificate")

        make_certificate(tmp_path, "other")[0].replace(certificate)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "does not match" in daemon.log, "the complaint")
        assert served_certificate(daemon) == renewed
        assert stream.frame().sequence == first + 1
        assert stream.view(bins=64)["bins"] == stream.frame().bins == 64


def test_owners_link_says_https(files, tmp_path):
    ours, theirs = pty.openpty()
    command = [BINARY, *DEMO, "--listen", "127.0.0.1:0", "--state-dir", tmp_path,
               *tls_flags(files / "site.pem", files / "site.key")]
    with subprocess.Popen(command, stderr=theirs) as daemon, open(ours) as terminal:
        os.close(theirs)
        try:
            link = next(line for line in terminal if "#token=" in line)
        finally:
            daemon.terminate()
    assert "https://127.0.0.1:" in link
