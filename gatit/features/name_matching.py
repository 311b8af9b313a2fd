"""How well each label's names match the clauses of a note."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gatit.arrays import locate, maximum_by
from gatit.features.names import ALIAS, DESCENDANT, NameIndex
from gatit.features.words import Words
from gatit.knowledge.negation import STATUSES

FEATURES = 17 + len(STATUSES) - 1
CLEAR_MATCH = 0.75
_LEAST_SHARE = 0.3
_PAIRS_AT_ONCE = 2**22  # clauses × names, which bounds the memory that a long note takes
_DENIED_WEIGHT = 0.9  # of two mentions, the one that is not denied speaks for the label


@dataclass(repr=False)
class NameMatches:
    """The words of names that each clause holds, and each label's best clause and name."""

    words: Words
    keys: np.ndarray
    """Sorted: clause × vocabulary + word. The next two go with it, and end in one element for 'not found'."""
    similarity: np.ndarray
    position: np.ndarray
    share: np.ndarray
    """[records, labels], as are the rest."""
    clause: np.ndarray
    name: np.ndarray
    repeats: np.ndarray


class NameMatcher:
    def __init__(self, index: NameIndex, labels: int) -> None:
        self._index, self._labels = index, labels
        self._place = {stem: at for at, stem in enumerate(index.vocabulary)}
        self._weights, self._shares = index.weights(), index.shares()
        self._mass = self._weights.sum(1)

    def match(self, words: Words) -> NameMatches:
        index, size = self._index, len(self._place)
        known = np.array([self._place.get(stem, -1) for stem in words.stems], np.int64)
        positions = np.flatnonzero(known >= 0)
        row, column = np.nonzero(index.similarities[known[positions]])
        position = positions[row]
        similarity = index.similarities[known[position], column]
        weight = similarity * np.where(words.status[position] == 1, _DENIED_WEIGHT, 1).astype(np.float32)
        order = np.argsort(-weight, kind="stable")
        keys = words.clause[position] * size + index.synonyms[known[position], column]
        keys, first = np.unique(keys[order], return_index=True)
        best = order[first]

        clause_record = words.record[np.unique(words.clause, return_index=True)[1]]
        at = (keys // size).astype(np.int32), (keys % size).astype(np.int32)
        tables = self._best_per_label(
            sparse.csr_array((weight[best], at), (len(clause_record), size)), clause_record, words.records
        )
        return NameMatches(words, keys, np.r_[similarity[best], 0], np.r_[position[best], 0], *tables)

    def _best_per_label(self, clauses: sparse.csr_array, record: np.ndarray, records: int) -> list[np.ndarray]:
        """[records, labels] each: the best match's share, clause and name, and the number of clear matches."""
        cells = records * self._labels
        best_rank, repeats = np.zeros(cells, np.int64), np.zeros(cells, np.int64)
        tables: list[np.ndarray] = [np.zeros(cells, dtype) for dtype in (np.float32, np.int32, np.int32)]
        step = max(1, _PAIRS_AT_ONCE // max(1, len(self._mass)))
        for first in range(0, len(record), step):
            shares = clauses[first : first + step] @ self._shares
            strong = np.flatnonzero(shares.data >= _LEAST_SHARE)
            clause = first + np.searchsorted(shares.indptr, strong, side="right") - 1
            name, share = shares.indices[strong], shares.data[strong]
            cell = record[clause] * self._labels + self._index.label[name]
            # One integer ranks by share, then by the longer name, then by the earlier clause, whatever the batch.
            rank = (1000 * share + share * self._mass[name]).astype(np.int64) << 48
            rank |= (2**24 - 1 - clause) << 24 | name
            np.maximum.at(best_rank, cell, rank)
            np.add.at(repeats, cell[share >= CLEAR_MATCH], 1)
            winner = np.flatnonzero(rank == best_rank[cell])
            for table, part in zip(tables, (share, clause, name), strict=True):
                table[cell[winner]] = part[winner]
        return [table.reshape(records, self._labels) for table in (*tables, repeats)]

    def describe(self, matches: NameMatches, record: np.ndarray, label: np.ndarray) -> np.ndarray:
        """[pairs, FEATURES]; zero for a label whose names the note does not match."""
        features = np.zeros((len(record), FEATURES), np.float32)
        matched = np.flatnonzero(matches.share[record, label])
        if not len(matched):
            return features
        words, size = matches.words, len(self._place)
        record, label = record[matched], label[matched]
        clause, name = matches.clause[record, label].astype(np.int64), matches.name[record, label]
        name_words, weights, mass = self._index.words[name], self._weights[name], self._mass[name]
        at, found = locate(matches.keys, clause[:, None] * size + name_words)
        found &= name_words >= 0
        at[~found] = -1
        similarity, position = matches.similarity[at], matches.position[at]
        found_weights = weights * similarity
        found_mass = found_weights.sum(1)
        share = found_mass / mass

        anywhere = np.unique(words.record[matches.position[:-1]] * size + matches.keys % size)
        elsewhere = locate(anywhere, record[:, None] * size + name_words)[1] & ~found
        first, last = np.where(found, position, len(words.stems)).min(1), np.where(found, position, 0).max(1)
        # "Pain" counts for little where another candidate explains "abdominal pain".
        quality = found_mass * share**2
        per_word = np.broadcast_to(quality[:, None], found.shape)
        rival = maximum_by(position[found], per_word[found], len(words.stems))[position]
        rival_share = maximum_by(position[found], (found * share[:, None])[found], len(words.stems))[position]
        claims = np.bincount(position[found], (found * (share[:, None] >= CLEAR_MATCH))[found], len(words.stems))

        def mean(values: np.ndarray) -> np.ndarray:
            return (found_weights * values).sum(1) / found_mass

        record_start = np.searchsorted(words.record, record)
        columns = [
            share,
            share > 0.999,
            (weights * (similarity == 1)).sum(1) / mass,
            (weights * elsewhere).sum(1) / mass,
            np.log1p(found_mass),
            np.log1p(np.maximum(mass - found_mass, 0)),
            found[:, 0],
            np.minimum(found.sum(1) / (last - first + 1), 1.5),
            np.log1p(np.maximum(last - first + 1 - found.sum(1), 0)) / 2,
            mean(per_word / np.maximum(rival, 1e-6)),
            mean(rival_share) - share,
            mean(np.log1p(claims[position])),
            np.log1p(matches.repeats[record, label]),
            self._index.kind[name] == ALIAS,
            self._index.kind[name] == DESCENDANT,
            mean(words.is_chief[position]),
            (first - record_start) / np.bincount(words.record)[record],
            *(mean(words.status[position] == status) for status in range(1, len(STATUSES))),
        ]
        features[matched] = np.stack(columns, 1)
        return features
