"""From pages to the three tables of a graph folder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from gatit.errors import GatitError
from gatit.knowledge.building.concepts import Key, normalise, variant_key
from gatit.knowledge.building.mentions import HAS_SYMPTOM, HAS_TREATMENT, Extractor, Span, affirmed
from gatit.knowledge.building.pages import Page
from gatit.knowledge.graph import DIAGNOSIS, Graph, fold
from gatit.records.tables import find_table
from gatit.storage.paths import exists, is_folder, join, replacing

_TYPE_OF_TAIL = {HAS_SYMPTOM: "symptom", HAS_TREATMENT: "treatment"}
_SHOWN = 20


class Entity(NamedTuple):
    id: str
    name: str
    type: str
    aliases: list[str]


class Mention(NamedTuple):
    """Where a page first states an edge."""

    id: str
    source: str
    relation: str
    mention: str
    entity: str
    start: int
    end: int


@dataclass
class BuiltGraph:
    entities: dict[str, Entity]
    triples: list[tuple[str, str, str]]
    mentions: list[Mention]
    pages: int
    bare: list[str]
    """The diagnoses whose pages gave no edge."""
    unplaced: list[str]
    """The diagnoses that the graph being extended does not have."""

    def summary(self) -> str:
        edges = Counter(relation for _, relation, _ in self.triples)
        counts = ", ".join(f"{count:,} {relation}" for relation, count in edges.most_common())
        lines = [f"{self.pages:,} pages gave {len(self.mentions):,} mentions."]
        lines.append(f"The graph has {len(self.entities):,} entities and {len(self.triples):,} triples ({counts}).")
        if self.bare:
            lines.append(f"Diagnoses that got nothing ({len(self.bare):,}): {'; '.join(self.bare)}")
        if self.unplaced:
            shown = "; ".join(self.unplaced[:_SHOWN]) + ("; …" if len(self.unplaced) > _SHOWN else "")
            lines.append(f"Diagnoses added outside the given graph's hierarchy ({len(self.unplaced):,}): {shown}")
        return "\n".join(lines)

    def write(self, folder: str) -> None:
        tables: dict[str, tuple[Sequence[str], Sequence[tuple]]] = {
            "entities": (Entity._fields, list(self.entities.values())),
            "mentions": (Mention._fields, self.mentions),
            "triples": (("head", "relation", "tail"), self.triples),
        }
        for name, (columns, rows) in tables.items():
            with replacing(join(folder, f"{name}.parquet")) as draft:
                pq.write_table(pa.table(list(zip(*rows, strict=True)), names=list(columns)), draft)


def check_output(folder: str) -> None:
    """A built graph may be built again; anybody else's graph is not overwritten."""
    if not exists(folder):
        return
    if not is_folder(folder):
        raise GatitError(f"--out must be a folder, and {folder} is a file.")
    for table in filter(None, (find_table(folder, "triples"), find_table(folder, "entities"))):
        if not (table.endswith(".parquet") and exists(join(folder, "mentions.parquet"))):
            raise GatitError(f"{folder} already holds a graph; extend it with --graph and name another --out.")


def build_graph(
    pages: Sequence[Page], extract: Extractor, base: Graph, vocabulary: str | None = None, encoding: str | None = None
) -> BuiltGraph:
    """The union of every page's edges with those of `base`."""
    found = []
    spellings: dict[Key, Counter[str]] = defaultdict(Counter)
    for page, spans in zip(pages, tqdm(extract(pages), "Pages", len(pages), unit="page", disable=None), strict=True):
        first_spans: dict[Key, Span] = {}
        for span in affirmed(page.text, spans):
            spelling = " ".join(page.text[span.start : span.end].split())
            key = _TYPE_OF_TAIL[span.relation], variant_key(spelling)
            spellings[key][spelling] += 1
            first_spans.setdefault(key, span)
        found += [(page, span, key) for key, span in first_spans.items()]
    if not found:
        raise GatitError("No page gave a symptom or a treatment, so no graph was written.")

    entities = {row[0]: Entity(*row) for row in zip(base.ids, base.names, base.types, base.aliases, strict=True)}
    triples = dict.fromkeys((base.ids[h], base.relations[r], base.ids[t]) for h, r, t in base.triples.tolist())
    heads = _diagnoses(pages, base, entities)
    unplaced = list(entities)[len(base) :] if len(base) else []
    concepts = normalise(spellings, base, vocabulary, encoding)
    for key, counts in spellings.items():
        _add(entities, Entity(*concepts[key], key[0], sorted(counts)))
    mentions = []
    for page, (start, end, relation), key in found:
        triples[heads[page.id], relation, concepts[key].id] = None
        mentions.append(Mention(page.id, page.source, relation, page.text[start:end], concepts[key].id, start, end))
    linked = {heads[mention.id] for mention in mentions}
    bare = [label for label, head in heads.items() if head not in linked]
    return BuiltGraph(entities, list(triples), mentions, len(pages), bare, unplaced)


def _diagnoses(pages: Sequence[Page], base: Graph, entities: dict[str, Entity]) -> dict[str, str]:
    """Each page id's entity. A page's id and name become aliases, so that labels spelt either way find it."""
    heads: dict[str, str] = {}
    new: dict[str, str] = {}
    for page in pages:
        if page.id not in heads:
            nodes = (base.find(page.id), base.find(page.name))
            known = [
                base.ids[node] for node in nodes if node is not None and base.types[node] not in _TYPE_OF_TAIL.values()
            ]
            heads[page.id] = known[0] if known else new.setdefault(fold(page.id), page.id)
        _add(entities, Entity(heads[page.id], page.name, DIAGNOSIS, [] if heads[page.id] == page.id else [page.id]))
    return heads


def _add(entities: dict[str, Entity], entity: Entity) -> None:
    first = entities.get(entity.id, entity)
    aliases = {fold(alias): alias for alias in [*first.aliases, entity.name, *entity.aliases]}
    aliases.pop(fold(first.name), None)
    entities[entity.id] = first._replace(aliases=list(aliases.values()))
