"""Throw-away certificates from the real openssl."""

import subprocess

ELLIPTIC = ("ec", "-pkeyopt", "ec_paramgen_curve:prime256v1")


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


def make_certificate(folder, name="site", key_type=ELLIPTIC, issuer=None):
    """Returns the paths of a certificate for 127.0.0.1 and of its key. `issuer` is such a pair."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    signing = ("-CA", issuer[0], "-CAkey", issuer[1]) if issuer else ()
    openssl("req", "-x509", "-newkey", *key_type, "-nodes", "-subj", f"/CN={name}", *signing,
            "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    return certificate, key


def tls_flags(certificate, key):
    return "--tls-certificate", certificate, "--tls-key", key
