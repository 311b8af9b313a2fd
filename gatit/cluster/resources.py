"""What the cluster can give. Ray would wait for ever for the rest, so that is refused here."""

import os
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import ray
import yaml

from gatit.cluster.embedded import is_embedded
from gatit.errors import GatitError
from gatit.settings.cluster import ClusterSettings
from gatit.storage import paths
from gatit.storage.work import storage_root, work_folder


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float = 0

    def room(self, cpus: float, gpu: bool) -> int:
        """How many workers fit."""
        return int(min(self.cpus / cpus + 1e-6, self.gpus if gpu else float("inf")))


@dataclass(frozen=True)
class Workers:
    count: int
    cpus: float
    gpu: bool
    groups: int
    """How many such groups of workers fit at once."""
    most_threads: int | None = None

    @property
    def threads(self) -> int:
        return max(1, int(min(self.cpus, self.most_threads or self.cpus)))

    def __str__(self) -> str:
        return f"{self.count} worker{'s' * (self.count > 1)} with {self.cpus:g} CPU{' and a GPU' * self.gpu} each"


def possible_nodes() -> list[Node]:
    """The nodes that the launcher's autoscaler may start, or else those that are running."""
    launched = Path("~/ray_bootstrap_config.yaml").expanduser()
    planned = launcher_nodes(yaml.safe_load(launched.read_text()) or {}) if launched.exists() else []
    if not is_embedded() and any(node.cpus for node in planned):
        return planned
    return [_node(node["Resources"]) for node in ray.nodes() if node["Alive"]]


def launcher_nodes(config: dict) -> list[Node]:
    kinds, head = config.get("available_node_types", {}), config.get("head_node_type")
    workers = [_node(kind.get("resources", {})) for kind in kinds.values() for _ in range(kind.get("max_workers", 0))]
    workers.sort(key=lambda node: (node.gpus, node.cpus), reverse=True)
    return [_node(kinds[head].get("resources", {})), *workers[: config.get("max_workers")]] if head else []


def plan_workers(settings: ClusterSettings, nodes: list[Node]) -> Workers:
    gpus = int(sum(node.gpus for node in nodes))
    gpu = gpus > 0 if settings.gpu is None else settings.gpu
    count = settings.workers or (max(1, gpus) if gpu else 1)
    if gpu and count > gpus:
        raise GatitError(
            f"{count} worker(s) need {count} GPU(s), and the cluster can have {gpus}; see cluster.workers."
        )

    def room(cpus: float) -> int:
        return sum(node.room(cpus, gpu) for node in nodes)

    # The largest whole share that leaves room for every worker, and strands no GPU.
    shares = range(1, int(max(node.cpus for node in nodes)) + 1)
    cpus = settings.cpus_per_worker or max((cpus for cpus in shares if room(cpus) >= max(count, gpus * gpu)), default=1)
    if room(cpus) < count:
        raise GatitError(
            f"{count} worker(s) with {cpus:g} CPU each were asked for, and the cluster has room for {room(cpus)}; "
            "lower --workers or cluster.cpus_per_worker."
        )
    return Workers(count, cpus, gpu, groups=room(cpus) // count)


def usable_workers(settings: ClusterSettings) -> Workers:
    """The workers that the settings ask for, if the cluster that we are connected to can run them."""
    nodes = possible_nodes()
    workers = plan_workers(settings, nodes)
    check_shared_storage(settings, nodes)
    # The cluster launcher sets this variable to 1 for its own sake, so only on a laptop is it the user's wish.
    wish = os.environ.get("OMP_NUM_THREADS", "")
    return replace(workers, most_threads=int(wish)) if wish.isdigit() and is_embedded() else workers


def check_shared_storage(settings: ClusterSettings, nodes: list[Node]) -> None:
    """Every running node must see the storage, and nodes that are yet to start cannot see the driver's home."""
    marker = paths.join(work_folder(settings.storage), f"probe-{uuid.uuid4().hex}")
    running = [node for node in ray.nodes() if node["Alive"]]
    advice = "set cluster.storage or GATIT_STORAGE to an s3:// folder, or to one that every node mounts"
    if len(nodes) > len(running) and not (settings.storage or os.environ.get("GATIT_STORAGE")):
        raise GatitError(f"A cluster of several nodes needs shared storage; {advice}.")
    paths.write_bytes(marker, b"")
    try:
        others = [node for node in running if node["NodeID"] != ray.get_runtime_context().get_node_id()]
        probes = [_sees.options(label_selector={"ray.io/node-id": node["NodeID"]}).remote(marker) for node in others]
        for node, sees in zip(others, ray.get(probes), strict=True):
            if not sees:
                root = storage_root(settings.storage)
                raise GatitError(f"Node {node['NodeManagerAddress']} does not share the storage {root}; {advice}.")
    finally:
        paths.remove(marker)


@ray.remote(num_cpus=0)
def _sees(file: str) -> bool:
    try:
        return paths.exists(file)
    except GatitError:
        return False


def _node(resources: dict[str, float]) -> Node:
    return Node(resources.get("CPU", 0), resources.get("GPU", 0))
