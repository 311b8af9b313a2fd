"""Mentions as concepts: those of the user's vocabulary, or else one for each set of spelling variants."""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from gatit.errors import GatitError
from gatit.knowledge.building.pages import table_rows
from gatit.knowledge.graph import Graph, fold
from gatit.knowledge.loading import load_graph
from gatit.knowledge.words import base_forms, words_of
from gatit.records.cells import as_name, as_names
from gatit.storage.paths import exists, is_folder, join, resolve

Key = tuple[str, str]
"""An entity type, and a spelling's `variant_key`."""

# The UMLS semantic types that a symptom and a treatment may have.
_SEMANTIC_TYPES = {
    "symptom": "T184 T033 T034 T046 T047 T048 T037 T019 T020 T190 T191",
    "treatment": "T061 T121 T200 T195 T109 T116 T125 T127 T129 T196 T197 T074 T203 T058 T056 T168",
}
_TYPE_OF_SEMANTIC_TYPE = {code: kind for kind, codes in _SEMANTIC_TYPES.items() for code in codes.split()}
_SAME_TYPE = {"drug": "treatment", "medication": "treatment", "procedure": "treatment", "sign": "symptom"}


class Concept(NamedTuple):
    id: str
    name: str


def variant_key(spelling: str) -> str:
    """The same for `Beta-blockers` and `beta blocker`, or `oedema` and `edema`."""
    return "".join(base_forms([word for word in words_of(spelling) if word not in ("the", ",", ".", "-")]))


def check_vocabulary(source: str, encoding: str | None = None) -> None:
    """Refuse a wrong path before the extraction, not after it."""
    if not exists(source):
        raise GatitError(f"The vocabulary {source} does not exist.")
    if folder := _umls_folder(source):
        for name in ("MRCONSO.RRF", "MRSTY.RRF"):
            next(_rrf_rows(join(folder, name)), None)
    else:
        next(_table_entries(source, encoding), None)


def normalise(
    spellings: Mapping[Key, Counter[str]], graph: Graph, vocabulary: str | None, encoding: str | None = None
) -> dict[Key, Concept]:
    """An entity of the graph being extended comes first, then the vocabulary's, then the commonest spelling."""
    concepts = _matching(_graph_entries(graph), spellings, typed=True)
    if vocabulary and (folder := _umls_folder(vocabulary)):
        concepts = _umls_concepts(folder, spellings) | concepts
    elif vocabulary:
        concepts = _matching(_table_entries(vocabulary, encoding), spellings, typed=False) | concepts
    for key, counts in spellings.items():
        if key not in concepts:
            name = min(
                counts, key=lambda spelling: (-counts[spelling], not spelling.islower(), len(spelling), spelling)
            )
            name = name.lower() if name[1:].islower() or len(name) > 5 else name  # short capitals are abbreviations
            concepts[key] = Concept(f"{key[0]}:{fold(name)}", name)
    return concepts


_Entry = tuple[Concept, str, list[str]]
"""A concept, its type and its aliases."""


def _graph_entries(graph: Graph) -> Iterator[_Entry]:
    return zip(map(Concept, graph.ids, graph.names), graph.types, graph.aliases, strict=True)


def _table_entries(source: str, encoding: str | None) -> Iterator[_Entry]:
    if is_folder(source):
        yield from _graph_entries(load_graph(source, encoding))
        return
    for number, cells in table_rows(source, encoding):
        entity, name = as_name(cells.get("id")), as_name(cells.get("name"))
        try:
            aliases = as_names(cells.get("aliases"))
        except ValueError as error:
            raise GatitError(f"{source}, row {number}: 'aliases' must hold names, not {error}.") from None
        if not entity:
            raise GatitError(f"{source}, row {number}: a vocabulary has the columns id, name, type and aliases.")
        yield Concept(entity, name or entity), fold(as_name(cells.get("type"))), aliases


def _matching(entries: Iterable[_Entry], wanted: Collection[Key], typed: bool) -> dict[Key, Concept]:
    by_name: dict[Key, Concept] = {}
    by_alias: dict[Key, Concept] = {}
    for concept, kind, aliases in entries:
        kind = _SAME_TYPE.get(kind, kind)
        kinds = [kind] if kind in _SEMANTIC_TYPES else [] if typed or kind == "diagnosis" else list(_SEMANTIC_TYPES)
        for kind in kinds:
            for found, spelling in [(by_name, concept.name), *((by_alias, alias) for alias in aliases)]:
                if (key := (kind, variant_key(spelling))) in wanted:
                    found.setdefault(key, concept)
    return by_alias | by_name


def _umls_folder(source: str) -> str | None:
    folder = re.sub(r"MR(?:CONSO|STY)\.RRF$", "", source)
    return (folder or ".") if folder != source or exists(join(source, "MRCONSO.RRF")) else None


def _umls_concepts(folder: str, wanted: Collection[Key]) -> dict[Key, Concept]:
    """Streams the files and keeps only what the pages mention."""
    kinds: dict[str, set[str]] = {kind: set() for kind in _SEMANTIC_TYPES}
    for cui, semantic_type, *_ in _rrf_rows(join(folder, "MRSTY.RRF")):
        if semantic_type in _TYPE_OF_SEMANTIC_TYPE:
            kinds[_TYPE_OF_SEMANTIC_TYPE[semantic_type]].add(cui)
    best: dict[Key, tuple[bool, str, str]] = {}
    for cui, spelling, preferred in _umls_spellings(folder):
        for kind, cuis in kinds.items():
            if cui in cuis and (key := (kind, variant_key(spelling))) in wanted:
                best[key] = min(best.get(key, (not preferred, cui, spelling)), (not preferred, cui, spelling))
    names = {cui: spelling for _, cui, spelling in best.values()}
    preferred_names: dict[str, str] = {}
    for cui, spelling, preferred in _umls_spellings(folder):
        if preferred and cui in names:
            preferred_names.setdefault(cui, spelling)
    return {key: Concept(cui, preferred_names.get(cui, names[cui])) for key, (_, cui, _) in best.items()}


def _umls_spellings(folder: str) -> Iterator[tuple[str, str, bool]]:
    for row in _rrf_rows(join(folder, "MRCONSO.RRF")):
        if row[16] == "N":  # not suppressed
            yield row[0], row[14], (row[1], row[2], row[4], row[6]) == ("ENG", "P", "PF", "Y")


def _rrf_rows(path: str) -> Iterator[list[str]]:
    if not exists(path):
        raise GatitError(f"A UMLS vocabulary needs {path}.")
    filesystem, location = resolve(path)
    fields = 18 if path.endswith("MRCONSO.RRF") else 6
    with io.TextIOWrapper(filesystem.open_input_stream(location), "utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            row = line.rstrip("\n").split("|")
            if len(row) >= fields:
                yield row
            elif line.strip():
                raise GatitError(f"{path}, line {number}: there must be {fields} fields, parted by '|'.")
