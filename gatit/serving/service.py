"""The life of a service: start it, follow its model's alias, and stop it."""

import logging
import signal
import sys
import time

from ray import serve

from gatit.cluster.embedded import cluster_address, is_embedded, ray_session
from gatit.errors import GatitError
from gatit.serving.address import require_free_port, rules_for
from gatit.serving.deployment import APPLICATION, deploy
from gatit.serving.gate import Rules
from gatit.settings.serve import ServeSettings
from gatit.storage.models import fetch_model, is_mlflow_uri, pin


def run_service(settings: ServeSettings, detach: bool = False) -> None:
    """Serve until interrupted. With `detach`, leave the service on the cluster and return."""
    if settings.max_replicas < settings.min_replicas:
        raise GatitError("serve.max_replicas must be at least serve.min_replicas.")
    if detach and not cluster_address():
        raise GatitError("There is no Ray cluster to leave the service on; `gatit serve` runs it in the foreground.")
    rules = rules_for(settings)
    if not detach:
        require_free_port(settings)
    fetch_model(settings.model)
    model = pin(settings.model)
    logging.getLogger("ray.serve").addFilter(lambda entry: entry.levelno >= logging.ERROR)
    print(f"Starting {model} …", flush=True)
    with ray_session():
        # After Ray has put in its own handlers. A script's background job starts with SIGINT ignored.
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)
        deploy(model, settings, rules)
        _announce(model, rules)
        if detach:
            return
        try:
            _follow(model, settings, rules)
        finally:
            serve.delete(APPLICATION)  # lets the requests that are running finish
            if not is_embedded():
                serve.shutdown()


def _follow(model: str, settings: ServeSettings, rules: Rules) -> None:
    """Deploy each version that the alias moves to. One that fails is not tried again until the alias has moved on."""
    while not (settings.follow_seconds and is_mlflow_uri(settings.model)):
        signal.pause()
    complaint = None
    while True:
        time.sleep(settings.follow_seconds)
        try:
            if (newest := pin(settings.model)) != model:
                fetch_model(newest)  # an outage here is no fault of the version
                model = newest
                deploy(model, settings, rules)
                _announce(model, rules)
            complaint = None
        except GatitError as error:
            if str(error) != complaint:
                print(complaint := str(error), file=sys.stderr, flush=True)


def _announce(model: str, rules: Rules) -> None:
    print(f"Serving {model} at {rules.address}", flush=True)
