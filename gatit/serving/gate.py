"""The front door, which runs inside Ray Serve's proxy.

The proxy would otherwise buffer a body of any size, and copy a client's headers into its logs. It is also the one
place that sees every request, so health and metrics are answered here, even when all replicas are busy or gone.
"""

import asyncio
import hashlib
import hmac
import ipaddress
import os
import time

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from pydantic import BaseModel
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RULES_VARIABLE = "GATIT_GATE"
MODEL_HEADER = "x-model"
BODY = "gatit.body"  # its key in the ASGI scope: a replica would otherwise call the proxy back for it
PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/subgraph.js": ("subgraph.js", "text/javascript"),
}
_OPEN_ROUTES = {*PAGE_FILES, "/healthz", "/readyz", "/openapi.json"}
_ROUTES = _OPEN_ROUTES | {"/v1/diagnose", "/v1/model", "/metrics"}
_READY_SECONDS = 2
_REASONS = {
    401: "Send the API key as `Authorization: Bearer KEY`.",
    403: "Without an API key, the service answers only to a loopback host name.",
    404: "There is no such route; /openapi.json lists them.",
    408: "The request took too long.",
    429: "The queue is full; try again shortly.",
    503: "No replica could answer; try again shortly.",
}
_CLIENT_LEFT = 499


class Rules(BaseModel):
    """What is fixed for as long as Ray Serve runs. It travels in an environment variable, so it holds no secret."""

    address: str
    key_digest: str | None
    max_body_bytes: int
    timeout_seconds: float


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_middleware() -> list[Middleware]:
    """Ray Serve calls this, by its import path, when a proxy starts."""
    return [Middleware(Gate, Rules.model_validate_json(os.environ[RULES_VARIABLE]))]


class Gate:
    def __init__(self, app: ASGIApp, rules: Rules) -> None:
        self._app, self._rules = app, rules
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("gatit_requests", "Answers given.", ["route", "status", "model"], registry=registry)
        self._seconds = Histogram("gatit_request_seconds", "Time to answer.", ["route", "status"], registry=registry)
        self._in_flight = Gauge("gatit_requests_in_flight", "Requests queued or running.", registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        started = time.perf_counter()
        response = await self._answer(Request(scope, receive))
        route = scope["path"] if scope["path"] in _ROUTES else "other"
        self._requests.labels(route, response.status_code, response.headers.get(MODEL_HEADER, "")).inc()
        self._seconds.labels(route, response.status_code).observe(time.perf_counter() - started)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        route = request.scope["path"]
        if route not in _ROUTES:
            return _refusal(404)
        if route not in _OPEN_ROUTES and (status := self._why_barred(request)):
            return _refusal(status)
        if route == "/healthz":
            return JSONResponse({"status": "alive"})
        if route == "/metrics":
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
        if route == "/readyz":
            response = await self._forward(request, b"", _READY_SECONDS)
            return _refusal(503) if response.status_code == 408 else response
        try:
            body = b"" if route in _OPEN_ROUTES else await self._read_body(request)
        except (TimeoutError, ClientDisconnect):
            return _refusal(408)
        if body is None:
            return _refusal(413, f"A request body may have at most {self._rules.max_body_bytes} bytes.")
        with self._in_flight.track_inprogress():
            return await self._forward(request, body, self._rules.timeout_seconds)

    def _why_barred(self, request: Request) -> int | None:
        if self._rules.key_digest is None:
            # A web page can point its own name at 127.0.0.1, but cannot change the Host that the browser sends.
            host = request.headers.get("host", "localhost").lower()
            return None if is_loopback(host[1:].partition("]")[0] if "[" in host else host.partition(":")[0]) else 403
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(digest(key.strip().encode("latin-1")), self._rules.key_digest)
        return None if matches and scheme.lower() == "bearer" else 401

    async def _read_body(self, request: Request) -> bytes | None:
        """None if it is too large. Read here in full, so that a slow client holds no place in a replica."""
        if int(request.headers.get("content-length", 0)) > self._rules.max_body_bytes:
            return None
        body = bytearray()
        async with asyncio.timeout(self._rules.timeout_seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > self._rules.max_body_bytes:
                    return None
        return bytes(body)

    async def _forward(self, request: Request, body: bytes, seconds: float) -> Response:
        """Nothing that the client wrote goes on, but for the method, the known route and the body."""
        headers = [(b"x-request-timeout-seconds", str(seconds).encode())]
        scope = {**request.scope, "headers": headers, "query_string": b"", BODY: body}
        answer: list[Message] = []
        client_left = False

        async def receive() -> Message:
            nonlocal client_left
            while (message := await request.receive())["type"] != "http.disconnect":
                pass
            client_left = True
            return message

        async def collect(message: Message) -> None:
            answer.append(message)

        await self._app(scope, receive, collect)
        if len(answer) < 2:  # the proxy says nothing when a replica dies
            return Response(status_code=_CLIENT_LEFT) if client_left else _refusal(503)
        start, *parts = answer
        if start["status"] in _REASONS:
            return _refusal(start["status"])
        kept = {name.decode(): value.decode() for name, value in start["headers"]}
        return Response(b"".join(part.get("body", b"") for part in parts), start["status"], kept)


def _refusal(status: int, reason: str | None = None) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
    return JSONResponse({"detail": reason or _REASONS[status]}, status, headers.get(status))
