"""Checks where and how the service is to listen, before anything starts."""

import os
import socket
import ssl

from gatit.errors import GatitError
from gatit.serving.gate import Rules, digest, is_loopback
from gatit.settings.serve import ServeSettings

KEY_VARIABLE = "GATIT_API_KEY"
_SHORTEST_KEY = 16


def rules_for(settings: ServeSettings) -> Rules:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key and not is_loopback(settings.host):
        raise GatitError(f"Listening on '{settings.host}' needs an API key; put one in {KEY_VARIABLE}.")
    if key and (len(key) < _SHORTEST_KEY or not key.isascii()):
        raise GatitError(f"{KEY_VARIABLE} must have at least {_SHORTEST_KEY} characters, all ASCII.")
    _check_tls(settings.tls_certificate, settings.tls_key)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return Rules(
        address=f"{'https' if settings.tls_key else 'http'}://{host}:{settings.port}",
        key_digest=digest(key.encode()) if key else None,
        max_body_bytes=settings.max_body_bytes,
        timeout_seconds=settings.timeout_seconds,
    )


def require_free_port(settings: ServeSettings) -> None:
    """Ray Serve would share the port with another of its kind, and each would get half of the requests."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise GatitError(f"Cannot listen on {settings.host}, port {settings.port}: {reason}.") from None


def _check_tls(certificate: str | None, key: str | None) -> None:
    if not (certificate or key):
        return
    if not (certificate and key):
        raise GatitError("TLS needs both serve.tls_certificate and serve.tls_key.")
    try:
        ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(certificate, key, password="")
    except OSError:
        raise GatitError(f"'{certificate}' and '{key}' are not a PEM certificate and its unencrypted key.") from None
