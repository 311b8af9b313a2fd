"""Rows of features as the tensors that a network reads."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from gatit.arrays import owners, places, starts
from gatit.config import Settings
from gatit.model.inputs import (
    CONTEXT,
    MENTIONED,
    OTHER,
    STATUSES,
    Batch,
    Knowledge,
    Matches,
    Terms,
    TextGraphs,
    Windows,
)

_NAME_TOKENS = 16


def ragged(table: pa.Table, column: str) -> tuple[np.ndarray, np.ndarray]:
    """A list column's lengths and its values, flat."""
    return _ragged(table[column].combine_chunks())


def _ragged(lists: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    return np.diff(lists.offsets.to_numpy()).astype(np.int64), lists.flatten().to_numpy()


def token_counts(table: pa.Table) -> np.ndarray:
    return pc.list_value_length(table["tokens"]).to_numpy()


def padded(lengths: np.ndarray, values: np.ndarray, fill: int) -> Tensor:
    dtype = np.float32 if values.dtype.kind == "f" else np.int64
    rows = np.full((len(lengths), max(1, lengths.max(initial=0)), *values.shape[1:]), fill, dtype)
    rows[owners(lengths), places(lengths)] = values
    return torch.from_numpy(rows)


def _long(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values.astype(np.int64))


class Collator:
    def __init__(self, settings: Settings, knowledge: Knowledge) -> None:
        self._opening, self._closing = knowledge.opening.numpy(), knowledge.closing.numpy()
        # Some encoders reserve their first two positions.
        limit = (knowledge.encoder_config.get("max_position_embeddings") or 2**20) - 2
        self._body = min(settings.features.window, limit) - len(self._opening) - len(self._closing)
        self._overlap = min(16, self._body // 4)
        self._relations, self._match_features = int(knowledge.relations), int(knowledge.match_features)
        self._has_context = settings.model.ablation != "no_context"

    def __call__(self, table: pa.Table) -> Batch:
        numbers = torch.tensor(ragged(table, "numbers")[1].reshape(len(table), -1))
        batch = Batch(self._windows(table), numbers, padded(*ragged(table, "labels"), -1))
        if "nodes" in table.column_names:
            batch.graphs = self._graphs(table)
        if "terms" in table.column_names:
            sizes, terms = ragged(table, "terms")
            weights = torch.tensor(ragged(table, "term_weights")[1]).float()
            batch.terms = Terms(_long(terms), weights, _long(starts(sizes)))
        if "candidates" in table.column_names:
            sizes, labels = ragged(table, "candidates")
            features = torch.tensor(ragged(table, "matches")[1]).float().view(-1, self._match_features)
            batch.matches = Matches(padded(sizes, labels, -1), padded(sizes, features.numpy(), 0))
        return batch

    def _windows(self, table: pa.Table) -> Windows:
        """A long note becomes overlapping windows of equal length, so a phrase at an edge is whole in one."""
        lengths, tokens = ragged(table, "tokens")
        counts = np.maximum(1, -((self._overlap - lengths) // (self._body - self._overlap)))
        record, place = owners(counts), places(counts)
        size = -(-(lengths + (counts - 1) * self._overlap) // counts)[record]
        start = (lengths[record] - size) * place // np.maximum(counts[record] - 1, 1)
        window, position = owners(size), np.repeat(start, size) + places(size)
        ids, mask = self._wrap(size, tokens[starts(lengths)[record[window]] + position])

        chief_start, chief_end = ragged(table, "chief")[1].reshape(-1, 2)[record[window]].T
        is_chief = np.zeros(mask.shape, bool)
        is_chief[window, places(size) + len(self._opening)] = (chief_start <= position) & (position < chief_end)
        totals = np.bincount(record, mask.sum(1)).astype(np.int64)
        at = padded(totals, np.flatnonzero(mask), -1)
        return Windows(_long(ids), torch.from_numpy(mask), torch.from_numpy(is_chief), at.clamp(min=0), at >= 0)

    def _wrap(self, sizes: np.ndarray, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of tokens between the opening and closing ones, and their mask. Any id does as padding."""
        opening, totals = len(self._opening), np.maximum(sizes + len(self._opening) + len(self._closing), 1)
        ids = np.zeros((len(sizes), totals.max(initial=1)), np.int64)
        ids[:, :opening] = self._opening
        ids[owners(sizes), places(sizes) + opening] = tokens
        for offset, token in enumerate(self._closing):
            ids[np.arange(len(sizes)), sizes + opening + offset] = token
        return ids, np.arange(ids.shape[1]) < totals[:, None]

    def _graphs(self, table: pa.Table) -> TextGraphs:
        (sizes, entities), statuses = ragged(table, "nodes"), ragged(table, "statuses")[1]
        records, record = len(table), owners(sizes)
        edge_sizes, edges = ragged(table, "edges")
        head, relation, tail = edges.reshape(-1, 3).T
        offset = records + np.repeat(starts(sizes), edge_sizes // 3)
        is_mentioned = statuses < STATUSES - 1
        found = np.flatnonzero(is_mentioned & self._has_context)
        head, tail = np.r_[head + offset, record[found]], np.r_[tail + offset, records + found]
        relation = np.r_[relation, np.full(len(found), self._relations)]
        nodes, forward = np.arange(records + len(entities)), self._relations + 1
        types = np.r_[np.full(records, CONTEXT), np.where(is_mentioned, MENTIONED, OTHER)]
        source, target = np.r_[head, tail, nodes], np.r_[tail, head, nodes]
        relation = np.r_[relation, relation + forward, np.full(len(nodes), 2 * forward)]
        shape = 2 * forward + 1, OTHER + 1, OTHER + 1
        kinds, kind = np.unique(
            np.ravel_multi_index((relation, types[source], types[target]), shape), return_inverse=True
        )
        graphs = TextGraphs(
            entities=_long(entities),
            statuses=_long(statuses),
            record=_long(np.r_[np.arange(records), record]),
            types=_long(types),
            source=_long(source),
            target=_long(target),
            kind=_long(kind),
            kinds=_long(np.stack(np.unravel_index(kinds, shape), 1)),
        )
        if "node_names" in table.column_names:
            graphs.pair_tokens, graphs.pair_mask = map(torch.from_numpy, self._pairs(table))
        return graphs

    def _pairs(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """The start of each note, followed by the name of each of its nodes."""
        name_room = min(_NAME_TOKENS, self._body // 2)
        note_room, closing = self._body - name_room - len(self._closing), self._closing.tolist()
        notes = zip(table["tokens"].to_pylist(), table["node_names"].to_pylist(), strict=True)
        pairs = [note[:note_room] + closing + name[:name_room] for note, names in notes for name in names]
        return self._wrap(*_ragged(pa.array(pairs, pa.list_(pa.int64()))))
