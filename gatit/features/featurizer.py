"""The one function from records to the model's input, shared by training and serving."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from safetensors.numpy import load_file
from scipy import sparse

from gatit.config import Settings, validate_settings
from gatit.features.candidates import CandidateFinder
from gatit.features.counts import Counts
from gatit.features.labels import Labels
from gatit.features.name_matching import CLEAR_MATCH, NameMatcher
from gatit.features.names import NameIndex
from gatit.features.terms import term_matrix, tf_idf
from gatit.features.tokens import NoteTokenizer
from gatit.features.words import Words, read_words
from gatit.knowledge.graph import Graph
from gatit.knowledge.linking import Finding, Linker, Reading
from gatit.knowledge.subgraphs import Mentions, SubgraphCutter
from gatit.records.notes import prepare_note
from gatit.records.record import Note, Record

# Records are matched against all labels in chunks that keep the tables in the processor's cache.
_CHUNK_CELLS = 500_000
_CHUNK_CHARACTERS = 100_000
_RANGE_STEP = 3  # a measurement's range, as a term, spans this many of its bins


@dataclass(slots=True, repr=False)
class ReadRecord:
    record: Record
    note: Note
    readings: tuple[Reading, Reading]

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        fields = zip(("chief_complaint", "text"), self.readings, strict=True)
        return [(field, finding) for field, reading in fields for finding in reading.findings]


def uses_match(settings: Settings) -> bool:
    return settings.model.kind == "gatit" and settings.model.match


def uses_terms(settings: Settings) -> bool:
    return settings.model.kind == "gatit" and (settings.model.match or settings.model.words)


def patient_hash(record: Record) -> int:
    return zlib.crc32((record.patient_id or record.id).encode())


class Featurizer:
    """Opens a features folder, or a model folder, which holds one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        stored = json.loads((folder / "features.json").read_bytes())
        self.settings = validate_settings(stored["settings"])
        self.measurements: list[str] = stored["measurements"]
        self.bin_edges = np.array(stored["bin_edges"], np.float32)
        self.graph = Graph.load(folder)
        nodes, counts = np.array(stored["nodes"]), np.array(stored["counts"])
        self.labels = Labels(self.graph, stored["labels"], nodes, counts, stored["single_label"])
        self.tokenizer = NoteTokenizer(folder / "tokenizer.json", self.settings.features.max_tokens)

    def loaded(self) -> "Featurizer":
        """Read every file now, so that the folder is no longer needed and the first record is not slow."""
        self.featurize([Record("", "note")])
        return self

    def read(self, record: Record) -> tuple[Note, list[tuple[str, Finding]]]:
        read = self.read_record(record)
        return read.note, read.findings

    def read_record(self, record: Record) -> ReadRecord:
        note = prepare_note(record, self.settings.notes, self.measurements)
        if note.chief_span:  # the text already holds it
            note = replace(note, chief_complaint="")
        return ReadRecord(record, note, (self._linker.read(note.chief_complaint), self._linker.read(note.text)))

    def featurize(self, records: Sequence[Record], training: bool = False) -> pa.Table:
        """One row per record. `training` says that the records are among those that were counted."""
        return self.tabulate([self.read_record(record) for record in records], training)

    def tabulate(self, records: Sequence[ReadRecord], training: bool = False) -> pa.Table:
        return pa.concat_tables(self._tabulate(chunk, training) for chunk in self._chunks(records)).combine_chunks()

    def count(self, records: Sequence[Record]) -> Counts:
        total = Counts.blank(len(records), len(self._vocabulary), len(self.labels))
        if not uses_terms(self.settings):
            return total
        for chunk in self._chunks([self.read_record(record) for record in records]):
            words, ranges = self.words_and_ranges(chunk)
            has_term = (term_matrix(self._vocabulary, words, ranges) > 0).astype(np.int64)
            total.with_term += has_term.sum(0)
            if uses_match(self.settings):
                own, has_name = self._own_labels(chunk), self._names.match(words).share >= CLEAR_MATCH
                total.with_name += has_name.sum(0)
                total.with_name_and_label += (has_name & own).sum(0)
                total.with_term_and_label += (has_term.T @ sparse.csr_array(own)).tocsr()
        return total

    def words_and_ranges(self, records: Sequence[ReadRecord]) -> tuple[Words, np.ndarray]:
        numbers = self._numbers(records)
        inner_edges = self.bin_edges.reshape(len(self.measurements), -1) if self.measurements else np.zeros((0, 1))
        ranges = (numbers[..., None] > inner_edges[:, 1:-1:_RANGE_STEP]).sum(-1)
        words = read_words([read.note for read in records], [read.readings for read in records])
        return words, np.where(np.isnan(numbers), -1, ranges)

    def _chunks(self, records: Sequence[ReadRecord]) -> Iterator[Sequence[ReadRecord]]:
        start = characters = 0
        for end, read in enumerate(records, 1):
            characters += len(read.note.text)
            if (end - start) * len(self.labels) >= _CHUNK_CELLS or characters >= _CHUNK_CHARACTERS:
                yield records[start:end]
                start, characters = end, 0
        if start < len(records):
            yield records[start:]

    def _tabulate(self, records: Sequence[ReadRecord], training: bool) -> pa.Table:
        tokens = self.tokenizer([read.note for read in records])
        labels = [self.labels.indexes(read.record.labels) for read in records]
        columns: dict[str, Any] = {
            "tokens": pa.array([row.ids for row in tokens], pa.list_(pa.int32())),
            "chief": pa.array([row.chief for row in tokens], pa.list_(pa.int32())),
            "is_cut_short": pa.array([row.is_cut_short for row in tokens], pa.bool_()),
            "numbers": _lists(np.full(len(records), len(self.measurements)), self._numbers(records), np.float32),
            "labels": pa.array(labels, pa.list_(pa.int64())),
            "half": pa.array([patient_hash(read.record) >> 8 & 1 for read in records], pa.int8()),
        }
        if self.settings.model.kind != "gatit":
            return pa.table(columns)
        mentions = self._mentions(records)
        subgraphs = self._cutter.cut(mentions)
        columns["nodes"] = _lists(subgraphs.sizes, subgraphs.nodes, np.int32)
        columns["statuses"] = _lists(subgraphs.sizes, subgraphs.statuses, np.int8)
        columns["edges"] = _lists(subgraphs.edge_counts, subgraphs.edges, np.int32)
        if self.settings.features.relevance == "encoder":
            names = pa.array(self.tokenizer.encode([self.graph.names[node] for node in subgraphs.nodes]))
            offsets = np.r_[0, np.cumsum(subgraphs.sizes)].astype(np.int32)
            columns["node_names"] = pa.ListArray.from_arrays(offsets, names.cast(pa.list_(pa.int32())))
        if uses_terms(self.settings):
            words, ranges = self.words_and_ranges(records)
            terms = term_matrix(self._vocabulary, words, ranges)
            weights = tf_idf(terms, self._counts.with_term, int(self._counts.records[0]))
            columns["terms"] = _lists(np.diff(terms.indptr), terms.indices, np.int32)
            columns["term_weights"] = _lists(np.diff(terms.indptr), weights, np.float16)
            if uses_match(self.settings):
                found = self._candidates(words, terms, mentions, self._own_labels(records) if training else None)
                columns["candidates"] = _lists(found.sizes, found.labels, np.int32)
                columns["matches"] = _lists(found.sizes, found.features, np.float16)
        return pa.table(columns)

    def _numbers(self, records: Sequence[ReadRecord]) -> np.ndarray:
        values = [[read.note.numbers.get(name, np.nan) for name in self.measurements] for read in records]
        return np.clip(values, -1e30, 1e30).astype(np.float32).reshape(len(records), len(self.measurements))

    def _own_labels(self, records: Sequence[ReadRecord]) -> np.ndarray:
        own = np.zeros((len(records), len(self.labels)), bool)
        for row, read in enumerate(records):
            own[row, self.labels.indexes(read.record.labels)] = True
        return own

    def _mentions(self, records: Sequence[ReadRecord]) -> Mentions:
        rows = [(at, found.node, found.status) for at, read in enumerate(records) for _, found in read.findings]
        # Of several mentions of one entity, a present one decides.
        distinct = {(at, node): status for at, node, status in sorted(rows, reverse=True)}
        table = np.array([(*key, status) for key, status in reversed(distinct.items())], np.int64).reshape(-1, 3)
        return Mentions(table[:, 0], table[:, 1], table[:, 2], len(records))

    @cached_property
    def _linker(self) -> Linker:
        return Linker(self.graph)

    @cached_property
    def _cutter(self) -> SubgraphCutter:
        preference = np.zeros(len(self.graph))
        preference[self.labels.nodes] = np.log1p(self.labels.counts) / np.log1p(self.labels.counts.max())
        return SubgraphCutter(self.graph, preference, self.settings.features.max_nodes)

    @cached_property
    def _vocabulary(self) -> np.ndarray:
        return load_file(self.folder / "terms.safetensors")["hashes"]

    @cached_property
    def _counts(self) -> Counts:
        return Counts.load(self.folder / "counts.safetensors")

    @cached_property
    def _names(self) -> NameMatcher:
        vocabulary = json.loads((self.folder / "names.json").read_bytes())
        return NameMatcher(NameIndex(vocabulary, **load_file(self.folder / "names.safetensors")), len(self.labels))

    @cached_property
    def _candidates(self) -> CandidateFinder:
        return CandidateFinder(self.labels, self._names, self._counts, self.settings.features.candidates)


def _lists(sizes: np.ndarray, values: np.ndarray, dtype: type) -> pa.ListArray:
    """One list per record, holding `sizes` rows of `values`, flattened."""
    offsets = np.r_[0, np.cumsum(sizes)] * (values.size // max(1, int(sizes.sum())))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values.astype(dtype).ravel())
