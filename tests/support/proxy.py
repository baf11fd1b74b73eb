"""Runs the real nginx with the sample site, on loopback, in front of a daemon."""

import contextlib
import os
import shutil
import subprocess

from support.certificates import make_certificate
from support.daemon import ROOT, wait_for
from support.ports import reserved_port

MAIN_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include site.conf;
}
"""


def _write_site(folder, port, daemon_address):
    site = (ROOT / "config" / "nginx.conf").read_text()
    for sample, actual in {"listen 443": f"listen 127.0.0.1:{port}",
                           "127.0.0.1:8750": daemon_address,
                           "/etc/ssl/certs/sdr.example.org.pem": "site.pem",
                           "/etc/ssl/private/sdr.example.org.key": "site.key"}.items():
        assert sample in site
        site = site.replace(sample, actual)
    (folder / "site.conf").write_text(site)
    (folder / "nginx.conf").write_text(MAIN_CONFIG)
    make_certificate(folder, "site")


@contextlib.contextmanager
def nginx(folder, daemon_address):
    """Yields the port on 127.0.0.1 that serves the daemon under /sdr/, with self-signed TLS."""
    folder.mkdir(parents=True, exist_ok=True)
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "nginx is not installed"
    with reserved_port() as port:
        _write_site(folder, port, daemon_address)
        process = subprocess.Popen([program, "-p", folder, "-c", folder / "nginx.conf"])
        try:
            # It writes this file once it listens.
            wait_for(lambda: (folder / "nginx.pid").exists() or process.poll() is not None, "nginx")
            assert process.poll() is None, "nginx did not start"
            yield port
        finally:
            process.terminate()
            process.wait()
