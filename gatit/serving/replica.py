"""One copy of the model, as Ray Serve runs it. Torch is imported only where a replica starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import ray
from ray._common.network_utils import build_address
from ray._private.utils import get_num_cpus

from gatit.errors import GatitError
from gatit.garbage import collector_paused
from gatit.records.record import Record
from gatit.serving.cores import FreeCores
from gatit.settings.serve import ServeSettings
from gatit.storage.models import Fetched, fetch_model

if TYPE_CHECKING:
    from fastapi import FastAPI

    from gatit.inference.predictor import Predictor


def load_and_try(model: str, fetched: Fetched, precision: str | None = None) -> Predictor:
    """`fetched` is the deployer's copy, which spares a replica on the same machine the import of MLflow."""
    from gatit.inference.predictor import Predictor

    fetched = fetched if fetched.folder.exists() else fetch_model(model)
    predictor = Predictor(fetched.folder, fetched.name, fetched.version, precision=precision)
    (result,) = predictor.predict([Record("trial", "cough")])
    if not result.get("diagnoses") or not all(0 <= each["probability"] <= 1 for each in result["diagnoses"]):
        raise GatitError("The model gives no probabilities.")
    return predictor


class Replica:
    def __init__(self, model: str, fetched: Fetched, settings: ServeSettings) -> None:
        _keep_grpc_on_the_node_address()
        self._settings = settings
        self._cores = FreeCores(int(get_num_cpus(override_docker_cpu_warning=True)))
        with collector_paused(freeze=True):
            self._predictor = load_and_try(model, fetched, settings.precision)

    def __serve_build_asgi_app__(self) -> FastAPI:
        from gatit.serving.api import build_api

        return build_api(self._predictor, self._predict, self._settings)

    def _predict(self, records: Sequence[Record], top_k: int, evidence: bool) -> list[dict[str, Any]]:
        import torch

        if (threads := self._cores.count()) != torch.get_num_threads():
            torch.set_num_threads(threads)
        return self._predictor.predict(records, top_k, evidence)


def _keep_grpc_on_the_node_address() -> None:
    """Each replica opens a gRPC port on all interfaces, and Ray has no setting against it."""
    from ray.serve._private import replica

    add_port, address = replica.add_port_to_grpc_server, build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, *_: add_port(server, address)  # type: ignore[assignment]
