"""A graph from a folder of tables, or the built-in one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gatit.errors import GatitError
from gatit.knowledge.graph import DIAGNOSIS, IS_A, Graph, fold
from gatit.knowledge.icd10cm import icd10cm_graph
from gatit.records.cells import as_name, as_names, column_key, is_nested
from gatit.records.tables import find_table, read_rows
from gatit.storage.paths import is_folder

BUILT_IN = "icd10cm"

_TRIPLE_COLUMNS = {"head": ("head", "subject"), "relation": ("relation", "predicate"), "tail": ("tail", "object")}
_ENTITY_COLUMNS = {"id": ("id",), "name": ("name",), "type": ("type",), "aliases": ("aliases", "alias", "synonyms")}
_SAME_TYPE = {"disease": DIAGNOSIS, "疾病": DIAGNOSIS, "症状": "symptom", "": "other"}
_TYPE_OF_END = [
    ("has_symptom", 0, DIAGNOSIS),
    ("has_treatment", 0, DIAGNOSIS),
    ("has_symptom", 2, "symptom"),
    ("has_treatment", 2, "treatment"),
    (IS_A, 0, DIAGNOSIS),
    (IS_A, 2, "hierarchy"),
]
"""The first of these that fits gives an untyped node its type: relation, head (0) or tail (2), type."""


def load_graph(source: str | None, encoding: str | None = None) -> Graph:
    if source is None:
        return Graph.empty()
    source = str(source)
    if source.casefold() == BUILT_IN:
        return icd10cm_graph()
    triples = find_table(source, "triples") if is_folder(source) else None
    if triples is None:
        raise GatitError(f"The graph '{source}' is neither {BUILT_IN} nor a folder with a triples.* file.")
    builder = _Builder()
    if entities := find_table(source, "entities"):
        builder.add_entities(entities, encoding)
        if not builder.graph.ids:
            raise GatitError(f"{entities} has no rows of data; fill it or remove it.")
    builder.add_triples(triples, encoding)
    if not builder.graph.ids:
        raise GatitError(f"{triples} has no rows of data.")
    return builder.finish()


class _Builder:
    def __init__(self) -> None:
        self.graph = Graph.empty()
        self.nodes: dict[str, int] = {}
        self.relations: dict[str, int] = {}
        self.triples: dict[tuple[int, int, int], None] = {}

    def add_entities(self, path: str, encoding: str | None) -> None:
        """Further rows of an id add aliases."""
        graph = self.graph
        for number, (entity, name, kind, aliases) in _cells(path, _ENTITY_COLUMNS, ("id",), encoding):
            node = self._node(_filled(entity, path, number, "id"))
            if graph.names[node] == graph.ids[node]:
                graph.names[node] = as_name(name) or graph.ids[node]
            graph.types[node] = graph.types[node] or _conventional(as_name(kind))
            try:
                spellings = [*graph.aliases[node], as_name(name), *as_names(aliases)]
            except ValueError as error:
                raise GatitError(f"{path}, row {number}: 'aliases' must hold names, not {error}.") from None
            graph.aliases[node] = [alias for alias in dict.fromkeys(spellings) if alias and alias != graph.names[node]]

    def add_triples(self, path: str, encoding: str | None) -> None:
        nodes, spelt = self.nodes, dict[str, int]()
        for number, cells in _cells(path, _TRIPLE_COLUMNS, tuple(_TRIPLE_COLUMNS), encoding):
            try:
                triple = nodes[cells[0]], spelt[cells[1]], nodes[cells[2]]
            except (KeyError, TypeError):  # only cells not met before need cleaning
                head, relation, tail = (
                    _filled(cell, path, number, column) for cell, column in zip(cells, _TRIPLE_COLUMNS, strict=True)
                )
                spelt[relation] = self.relations.setdefault(_conventional(relation), len(self.relations))
                triple = self._node(head), spelt[relation], self._node(tail)
            self.triples[triple] = None

    def finish(self) -> Graph:
        graph = self.graph
        graph.relations = list(self.relations)
        graph.triples = np.array(list(self.triples), np.int32).reshape(-1, 3)
        for relation, end, kind in _TYPE_OF_END:
            for node in np.unique(graph.triples[graph.triples[:, 1] == self.relations.get(relation, -1), end]):
                graph.types[node] = graph.types[node] or kind
        graph.types = [_SAME_TYPE.get(kind, kind) for kind in graph.types]
        return graph

    def _node(self, entity: str) -> int:
        if entity not in self.nodes:
            self.nodes[entity] = len(self.nodes)
            self.graph.ids.append(entity)
            self.graph.names.append(entity)
            self.graph.types.append("")
            self.graph.aliases.append([])
        return self.nodes[entity]


def _cells(
    path: str, wanted: Mapping[str, tuple[str, ...]], required: tuple[str, ...], encoding: str | None
) -> Iterator[tuple[int, list[Any]]]:
    """Each row's cells in the order of `wanted`, with None for an optional column that is not there."""
    expected = [name for names in wanted.values() for name in names]
    seen: tuple[str, ...] | None = None
    columns: dict[str, str] = {}
    for number, cells in read_rows(path, expected=expected, encoding=encoding, encoding_setting="data.graph_encoding"):
        if tuple(cells) != seen:
            seen = tuple(cells)
            by_key = {column_key(column): column for column in cells}
            columns = {role: next((by_key[n] for n in names if n in by_key), "") for role, names in wanted.items()}
            if lacking := [role for role in required if not columns[role]]:
                raise GatitError(
                    f"{path}, row {number}: there is no '{lacking[0]}'; the columns are {', '.join(wanted)}."
                )
        yield number, [cells[column] if column else None for column in columns.values()]


def _filled(cell: Any, path: str, number: int, column: str) -> str:
    name = "" if is_nested(cell) else as_name(cell) or (cell.strip() if isinstance(cell, str) else "")  # NA is sodium
    if not name:
        raise GatitError(f"{path}, row {number}: '{column}' must hold one name.")
    return name


def _conventional(name: str) -> str:
    """`Is A`, `is-a` and `isA` are all `is_a`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", name)
    return fold(spaced).rstrip(".").replace(" ", "_")
