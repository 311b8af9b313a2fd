"""The diagnoses that a model can give: the training labels, then the graph's unseen ones."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatit.knowledge.graph import DIAGNOSIS, Graph, fold, undotted

# Training labels are an open list, with more to come, when there are many and some occur only once.
_OPEN_LIST_LABELS = 50
_OPEN_LIST_SINGLETON_SHARE = 0.05
_DEEPEST = 32


@dataclass(repr=False)
class Labels:
    graph: Graph
    spellings: list[str]
    nodes: np.ndarray
    counts: np.ndarray
    """Training records of each label; 0 for the unseen."""
    single_label: bool

    def __len__(self) -> int:
        return len(self.spellings)

    @cached_property
    def trained(self) -> int:
        return int(np.count_nonzero(self.counts))

    @cached_property
    def names(self) -> list[str]:
        return [self.graph.names[node] for node in self.nodes]

    def index(self, label: str) -> int | None:
        exact = self._by_spelling.get(label)
        if exact is not None:
            return exact
        node = self.graph.find(label)
        return self._by_identity.get(_identity(label, node), self._by_node.get(node))

    def indexes(self, labels: list[str]) -> np.ndarray:
        """A label that the model cannot give has an index beyond the list, and so counts as a miss."""
        known = ((self.index(label), label) for label in labels)
        found = {len(self) + zlib.crc32(label.encode()) % 2**17 if at is None else at for at, label in known}
        return np.array(sorted(found), np.int64)

    @cached_property
    def _by_spelling(self) -> dict[str, int]:
        return {spelling: at for at, spelling in reversed(list(enumerate(self.spellings)))}

    @cached_property
    def _by_identity(self) -> dict[tuple[str, int | None], int]:
        return {_identity(self.spellings[at], int(self.nodes[at])): at for at in range(self.trained)}

    @cached_property
    def _by_node(self) -> dict[int | None, int]:
        return {node: at for at, node in reversed(list(enumerate(self.nodes.tolist())))}


def _identity(label: str, node: int | None) -> tuple[str, int | None]:
    """Labels are one when they differ only in case or a dot and reach one node. A shared alias is not enough."""
    return fold(label) if node is None else undotted(label), node


def collect_labels(graph: Graph, seen: Counter[str], single_label: bool, unseen: bool) -> Labels:
    """The labels' graph is `graph` plus an isolated node for each label that has none."""
    spelling_of: dict[tuple[str, int | None], str] = {}
    counts: Counter[str] = Counter()
    for label in sorted(seen, key=lambda label: (-seen[label], label)):
        node = graph.find(label)
        identity = _identity(label, node)
        counts[spelling_of.setdefault(identity, label)] += seen[label]
    spellings = [label for label, _ in counts.most_common()]
    found = {label: graph.find(label) for label in spellings}
    missing = {label: len(graph) + at for at, label in enumerate(label for label in found if found[label] is None)}
    linked = {label: node for label, node in found.items() if node is not None}
    singletons = sum(count == 1 for count in counts.values())
    is_open = len(counts) >= _OPEN_LIST_LABELS and singletons >= _OPEN_LIST_SINGLETON_SHARE * len(counts)
    others = _unseen_nodes(graph, list(linked.values())) if unseen and is_open and linked else []
    spell = _spelling_style(graph, linked)
    return Labels(
        graph.with_diagnoses(list(missing)),
        spellings + [spell(node) for node in others],
        np.array([(linked if label in linked else missing)[label] for label in spellings] + others),
        np.array([counts[label] for label in spellings] + [0] * len(others)),
        single_label,
    )


def ancestry(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Each node's root, and its depth in diagnoses: blocks and chapters nest unevenly, so they do not count."""
    is_diagnosis = np.array([kind == DIAGNOSIS for kind in graph.types], bool)
    root, depth = np.arange(len(graph)), np.zeros(len(graph), int)
    for _ in range(_DEEPEST):
        parent = graph.parents[root]
        depth += (parent >= 0) & is_diagnosis[parent]
        root = np.where(parent >= 0, parent, root)
    return root, depth


def _unseen_nodes(graph: Graph, trained: list[int]) -> list[int]:
    root, depth = ancestry(graph)
    alike = np.isin(root, root[trained]) & np.isin(depth, depth[trained])
    alike[trained] = False
    return [node for node in np.flatnonzero(alike).tolist() if graph.types[node] == DIAGNOSIS]


def _spelling_style(graph: Graph, linked: dict[str, int]) -> Callable[[int], str]:
    """Spells a node the way that most training labels are spelt."""
    styles: list[Callable[[int], str]] = [
        lambda node: graph.ids[node],
        lambda node: graph.ids[node].replace(".", ""),
        lambda node: graph.ids[node].lower(),
        lambda node: undotted(graph.ids[node]),
        lambda node: graph.names[node],
    ]
    return max(styles, key=lambda style: sum(style(node) == label for label, node in linked.items()))
