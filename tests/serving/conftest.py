import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

from benchmarks.traffic import free_port
from gatit.serving.address import rules_for
from gatit.serving.api import build_api
from gatit.serving.gate import Gate
from gatit.settings.serve import ServeSettings


@contextmanager
def running(predictor, settings):
    rules = rules_for(settings)
    app = Gate(build_api(predictor, predictor.predict, settings), rules)
    server = uvicorn.Server(uvicorn.Config(app, port=settings.port, lifespan="off", log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    yield rules.address
    server.should_exit = True
    thread.join()


@pytest.fixture
def serve_without_ray():
    """Starts the gate and the API on a plain HTTP server, and gives its address."""
    with ExitStack() as stack:
        yield lambda predictor, **changes: stack.enter_context(
            running(predictor, ServeSettings(port=free_port(), **changes))
        )
