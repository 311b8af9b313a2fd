"""The knowledge graph as plain arrays, and how a label finds its node."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

DIAGNOSIS = "diagnosis"
IS_A = "is_a"


@dataclass(repr=False, eq=False)
class Graph:
    """Nodes are positions in the four entity lists."""

    ids: list[str]
    names: list[str]
    types: list[str]
    aliases: list[list[str]]
    relations: list[str]
    triples: np.ndarray
    """[triples, 3] int32: head, relation, tail. No row is repeated."""

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, label: str) -> int | None:
        """A label's node: by id, then name, then alias. Letter case and a code's dot do not matter."""
        if label in self._by_id:
            return self._by_id[label]
        if fold(label) in self._by_spelling:
            return self._by_spelling[fold(label)]
        node = self._by_undotted_id.get(undotted(label))
        # A dot may be left out, but not moved: ICD-9's 34.51 is not 345.1.
        return None if node is None or ("." in fold(label) and "." in self.ids[node]) else node

    def with_diagnoses(self, labels: Sequence[str]) -> "Graph":
        """This graph plus one isolated diagnosis node per label."""
        return Graph(
            [*self.ids, *labels],
            [*self.names, *labels],
            self.types + [DIAGNOSIS] * len(labels),
            self.aliases + [[] for _ in labels],
            self.relations,
            self.triples,
        )

    @classmethod
    def empty(cls) -> "Graph":
        return cls([], [], [], [], [], np.zeros((0, 3), np.int32))

    @cached_property
    def parents(self) -> np.ndarray:
        """Each node's first `is_a` parent, or -1."""
        parents = np.full(len(self), -1)
        if IS_A in self.relations:
            head, _, tail = self.triples[self.triples[:, 1] == self.relations.index(IS_A)][::-1].T
            parents[head[head != tail]] = tail[head != tail]
        return parents

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._entities_json().encode() + self.triples.tobytes()).hexdigest()

    def save(self, folder: Path) -> None:
        (folder / "graph.json").write_text(self._entities_json(), encoding="utf-8")
        save_file({"triples": np.ascontiguousarray(self.triples)}, folder / "graph.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Graph":
        entities = json.loads((folder / "graph.json").read_bytes())
        return cls(**entities, triples=load_file(folder / "graph.safetensors")["triples"])

    def _entities_json(self) -> str:
        fields = ("ids", "names", "types", "aliases", "relations")
        return json.dumps({name: getattr(self, name) for name in fields}, ensure_ascii=False)

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {entity: node for node, entity in enumerate(self.ids)}

    @cached_property
    def _by_spelling(self) -> dict[str, int]:
        # A symptom may share its name with a diagnosis, and a label means the diagnosis.
        nodes = sorted(range(len(self)), key=lambda node: self.types[node] != DIAGNOSIS)
        spellings = [(self.ids[node], node) for node in nodes] + [(self.names[node], node) for node in nodes]
        spellings += [(alias, node) for node in nodes for alias in self.aliases[node]]
        return {fold(spelling): node for spelling, node in reversed(spellings)}

    @cached_property
    def _by_undotted_id(self) -> dict[str, int | None]:
        return _unambiguous((undotted(entity), node) for node, entity in enumerate(self.ids))


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".。")


def undotted(code: str) -> str:
    return fold(code).replace(".", "")


def _unambiguous(pairs: Iterable[tuple[str, int]]) -> dict[str, int | None]:
    """ICD-9's `34.51` and `345.1` are both `3451`, which therefore names neither."""
    nodes: dict[str, int | None] = {}
    for key, node in pairs:
        nodes[key] = None if key in nodes else node
    return nodes
