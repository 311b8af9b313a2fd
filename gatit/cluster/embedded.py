"""The one place that connects to Ray: to the user's cluster, or else to a private one on loopback."""

import ipaddress
import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants
from ray._private.utils import read_ray_address

from gatit.errors import GatitError
from gatit.storage.home import gatit_home
from gatit.storage.work import scratch_folder

# Workers' output stays in Ray's log files; what users need to see is sent to the driver.
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def ray_session(**embedded_options: Any) -> Iterator[None]:
    """Be connected for the block. The options, such as `num_cpus`, go to `ray.init` if Ray is started here."""
    if ray.is_initialized():
        yield
    elif address := cluster_address():
        with _explained(f"Cannot join the Ray cluster at '{address}'"):
            ray.init(address, **_QUIET)
        try:
            yield
        finally:
            ray.shutdown()
    else:
        with _embedded_ray(embedded_options):
            yield


def cluster_address() -> str | None:
    """`RAY_ADDRESS`, or the live cluster that `ray start` made this machine a node of."""
    if address := os.environ.get("RAY_ADDRESS"):
        return address
    if address := read_ray_address():
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=2).close()
        except OSError:  # the file outlives a cluster that crashed
            return None
    return address


def is_embedded() -> bool:
    """Whether the Ray that we are connected to is confined to this machine."""
    return ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback


def on_this_node() -> dict[str, str]:
    """A label selector, for actors that should be lost only if the driver is."""
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}


@contextmanager
def _embedded_ray(options: dict[str, Any]) -> Iterator[None]:
    for_workers = {"HOME": str(Path.home()), "GATIT_HOME": str(gatit_home())}
    # In memory only, and for the life of the process, since Ray reads it once.
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with (
        # Not under the home: the sockets in here may have paths of about 100 characters.
        tempfile.TemporaryDirectory(prefix="gatit-", dir="/tmp", ignore_cleanup_errors=True) as session,
        scratch_folder() as spill,
    ):
        # A head whose home lacks this file asks the clouds' metadata addresses where it is running.
        Path(session, "ray_bootstrap_config.yaml").write_text("{}")
        for_daemons = {
            "HOME": session,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this keeps Ray on loopback
            "RAY_enable_worker_prestart": "0",  # such workers would lack our environment, and go unused
            "RAY_prestart_worker_first_driver": "0",
            "RAY_worker_niceness": "0",  # or any other busy program starves the work
        }
        ray_constants.ENABLE_RAY_CLUSTER = False  # Ray read the variable when it was imported
        try:
            with _environment(for_daemons), _explained("Cannot start Ray on this machine, which may be too busy"):
                ray.init(
                    "local",
                    _temp_dir=f"{session}/ray",  # Ray opens this folder to all users; the one above stays private
                    object_spilling_directory=str(spill),
                    runtime_env={"env_vars": for_workers},
                    **{"include_dashboard": False, **_QUIET, **options},
                )
            yield
        finally:
            ray.shutdown(wait_for_processes=True)


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Ray raises a bare one when a node times out
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise GatitError(f"{problem}: {reason}.") from None


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    former = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(former)
