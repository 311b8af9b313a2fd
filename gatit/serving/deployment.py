"""Puts a model on Ray Serve, or replaces the one that is there. Call it inside a Ray session."""

import math
import os
import warnings

import ray
from ray import serve
from ray.serve._private.constants import SERVE_CONTROLLER_NAME, SERVE_NAMESPACE

from gatit.cluster.resources import Node, possible_nodes
from gatit.errors import GatitError
from gatit.serving.gate import RULES_VARIABLE, Rules
from gatit.serving.replica import Replica, load_and_try
from gatit.settings.serve import ServeSettings
from gatit.storage.models import Fetched, fetch_model

APPLICATION = "gatit"
# Under overload, Ray would write a warning for each request that it turns away.
_LOGGING = {"log_level": "ERROR", "enable_access_log": False}
_LESS_OVERHEAD = {
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",  # the model has a thread of its own
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "5000",
}
# A batch's threads land on any of malloc's arenas, and each arena keeps a batch's worth of memory.
_LESS_MEMORY = {"MALLOC_ARENA_MAX": "2"}


def deploy(model: str, settings: ServeSettings, rules: Rules) -> None:
    """Returns when `model`, which must be pinned, has taken over. If it cannot, whatever was serving goes on."""
    fetched = fetch_model(model)
    resources = replica_resources(settings, possible_nodes())
    _start_serve(settings, rules)
    is_swap = APPLICATION in serve.status().applications
    if is_swap:
        _rehearse(model, fetched, resources)
    deployment = serve.deployment(
        serve.ingress()(Replica),
        ray_actor_options={**resources, "runtime_env": {"env_vars": _LESS_OVERHEAD | _LESS_MEMORY}},
        autoscaling_config=_autoscaling(settings),
        max_ongoing_requests=settings.replica_requests,
        max_queued_requests=settings.queued_requests,
        backpressure_config={"status_code": 429},
        max_surge_percent=100,
        max_constructor_retry_count=1,
        health_check_period_s=2,
        graceful_shutdown_timeout_s=settings.timeout_seconds,
        graceful_shutdown_wait_loop_s=0.5,
        logging_config=_LOGGING,
    )
    try:
        serve.run(deployment.bind(model, fetched, settings), name=APPLICATION)
    except RuntimeError:
        failure = serve.status().applications[APPLICATION].deployments[deployment.name].message
        if not is_swap:
            serve.delete(APPLICATION)
        raise GatitError(f"{model} cannot be served: {_last_line(failure)}") from None


def replica_resources(settings: ServeSettings, nodes: list[Node]) -> dict[str, float]:
    """Ray would wait for ever for room that the cluster cannot have, so that is refused here."""
    cpus, gpus = settings.replica_cpus, settings.replica_gpus if any(node.gpus for node in nodes) else 0
    room = sum(int(min(node.cpus / cpus, node.gpus * int(1 / gpus) if gpus else math.inf)) for node in nodes)
    if room < 2 * settings.min_replicas:
        raise GatitError(
            f"The cluster has room for {room} replica(s), and swapping a model needs {2 * settings.min_replicas}; "
            "lower serve.min_replicas, serve.replica_cpus or serve.replica_gpus."
        )
    return {"num_cpus": cpus, "num_gpus": gpus}


def _rehearse(model: str, fetched: Fetched, resources: dict[str, float]) -> None:
    """Ray Serve keeps the old replicas beside a broken model too, but could then neither replace nor add one."""
    try:
        fault = ray.get(_fault_of.options(**resources).remote(model, fetched))
    except ray.exceptions.RayError as error:
        fault = f"loading it ended the process ({type(error).__name__})."
    if fault:
        raise GatitError(f"{model} cannot be served, so the former model stays: {fault}")


def _start_serve(settings: ServeSettings, rules: Rules) -> None:
    wanted = rules.model_dump_json()
    try:
        controller = ray.get_actor(SERVE_CONTROLLER_NAME, SERVE_NAMESPACE)
    except ValueError:
        pass
    else:
        # A running Ray Serve ignores new options, and might have no gate at all.
        if ray.get(controller.__ray_call__.remote(lambda _: os.environ.get(RULES_VARIABLE))) != wanted:
            raise GatitError(
                "Ray Serve is running with another address, key, body limit or timeout; `serve shutdown` stops it."
            )
        return
    for_proxy = {
        RULES_VARIABLE: wanted,
        "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "gatit.serving.gate.proxy_middleware",
        "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "60",  # on a busy machine, Ray would kill it while it starts
    }
    files = {"ssl_certfile": settings.tls_certificate, "ssl_keyfile": settings.tls_key}
    tls = {option: os.path.abspath(path) for option, path in files.items() if path}
    try:
        serve.start(
            proxy_location="HeadOnly",
            http_options={"host": settings.host, "port": settings.port, **tls},
            logging_config=_LOGGING,
            controller_options={"runtime_env": {"env_vars": for_proxy | _LESS_OVERHEAD}},
        )
    except (ray.exceptions.RayError, TimeoutError) as error:
        raise GatitError(f"Ray Serve could not listen at {rules.address}: {_last_line(str(error))}") from None


def _last_line(failure: str) -> str:
    return failure.strip().rpartition("\n")[2].strip()


def _autoscaling(settings: ServeSettings) -> serve.config.AutoscalingConfig:
    window = max(settings.upscale_seconds, 2)
    with warnings.catch_warnings(action="ignore"):  # metrics_interval_s is deprecated, but its successor is unread
        return serve.config.AutoscalingConfig(
            min_replicas=settings.min_replicas,
            max_replicas=settings.max_replicas,
            target_ongoing_requests=settings.replica_requests / 2,
            upscale_delay_s=settings.upscale_seconds,
            downscale_delay_s=settings.downscale_seconds,
            look_back_period_s=window,
            metrics_interval_s=window / 3,
        )


@ray.remote(max_calls=1, max_retries=0)  # its process ends with it, and gives the model's memory back
def _fault_of(model: str, fetched: Fetched) -> str | None:
    try:
        load_and_try(model, fetched)
    except Exception as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return None
