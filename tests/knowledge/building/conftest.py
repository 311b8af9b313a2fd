import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from gatit.knowledge.building import web


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server. Set `reply` to a function from a request to a body, or to (status, body, headers)."""
    monkeypatch.setenv("GATIT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    state = SimpleNamespace(requests=[], waits=[], reply=None)
    monkeypatch.setattr(web, "time", SimpleNamespace(sleep=state.waits.append))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            url = urlsplit(self.path)
            data = json.loads(sent) if sent else dict(parse_qsl(url.query))
            request = SimpleNamespace(path=url.path, headers=self.headers, data=data)
            state.requests.append(request)
            reply = state.reply(request)
            status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            with suppress(ConnectionError):  # the client may have stopped waiting
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{listener.server_port}"
        yield state
        listener.shutdown()
