"""The match term's input: each record's likeliest labels, described in ways that mean the same for every label."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gatit.arrays import maximum_by, places
from gatit.features import name_matching
from gatit.features.counts import ASSOCIATIONS, Associations, Counts
from gatit.features.labels import Labels, ancestry
from gatit.features.name_matching import CLEAR_MATCH, NameMatcher
from gatit.features.words import Words
from gatit.knowledge.subgraphs import Mentions, both_ways

FEATURES = name_matching.FEATURES + ASSOCIATIONS + 20
_FEWEST = 48  # a short note needs few candidates; each word earns one more
_UNSPECIFIED = re.compile(r"unspecified|\bNOS\b|未特指", re.IGNORECASE)
_OTHER = re.compile(r"\bother\b|elsewhere|其他", re.IGNORECASE)


@dataclass(repr=False)
class Candidates:
    sizes: np.ndarray
    labels: np.ndarray
    features: np.ndarray


class CandidateFinder:
    def __init__(self, labels: Labels, names: NameMatcher, counts: Counts, most: int) -> None:
        self._labels, self._names, self._counts, self._most = labels, names, counts, min(most, len(labels))
        self._associations = Associations(counts, labels.counts[: labels.trained])
        graph, nodes = labels.graph, labels.nodes
        parents = np.where(graph.parents >= 0, graph.parents, np.arange(len(graph)))
        self._family, self._clan = parents[nodes], parents[parents[nodes]]
        self._family_counts = np.bincount(self._family, labels.counts)[self._family]
        self._clan_counts = np.bincount(self._clan, labels.counts)[self._clan]

        source, _, target = both_ways(graph)
        linked = sparse.csr_array((np.ones(len(source), np.float32), (source, target)), (len(graph),) * 2)[:, nodes]
        rarity = np.log((1 + len(labels)) / (1 + linked.sum(1))) / np.log(1 + len(labels))
        self._neighbours = (linked * rarity[:, None].astype(np.float32)).tocsr()
        self._profile = np.stack(
            [
                np.log1p(linked.sum(0)) / 3,
                np.isin(nodes, graph.parents),
                ancestry(graph)[1][nodes] / 2,
                [bool(_UNSPECIFIED.search(name)) for name in labels.names],
                [bool(_OTHER.search(name)) for name in labels.names],
            ],
            axis=1,
        )

    def __call__(self, words: Words, terms: sparse.csr_array, mentions: Mentions, own: np.ndarray | None) -> Candidates:
        """`own` is [records, labels] for training records, whose labels must not show in their features."""
        labels, records = self._labels, words.records
        matches, associations = self._names.match(words), self._associations(terms, own)
        present, absent = (self._neighbours_found(mentions, status) for status in (0, 1))
        counted = np.zeros((records, len(labels)), bool) if own is None else own

        promise = matches.share**2 + 0.05 * np.minimum(present, 3)
        known = np.log1p(labels.counts[: labels.trained] - counted[:, : labels.trained], dtype=np.float32)
        promise[:, : labels.trained] += associations[1] + 0.1 * associations[4] + 0.05 * known
        promise += (0.03 * np.log1p(np.maximum(self._family_counts - 1, 0))).astype(np.float32)
        lengths = np.bincount(words.record, minlength=records)
        sizes = np.minimum(_FEWEST + lengths, self._most)
        best = np.argpartition(-promise, self._most - 1, axis=1)[:, : self._most]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(promise, best, 1), 1, kind="stable"), 1)
        record = np.repeat(np.arange(records), sizes)
        label = best[record, places(sizes)]

        is_own, share = counted[record, label], matches.share[record, label]
        is_clear = (share >= CLEAR_MATCH) & (own is not None)
        with_name = self._counts.with_name[label] - is_clear
        with_both = self._counts.with_name_and_label[label] - (is_clear & is_own)
        count = labels.counts[label] - is_own
        sibling = np.unique(record * len(labels.graph) + self._family[label], return_inverse=True)[1]
        is_trained = label < labels.trained
        columns = [
            *(associations[:, record, np.where(is_trained, label, 0)] * is_trained),
            np.log1p(count) / 2,
            count == 0,
            np.log1p(self._family_counts[label] - _own_kin(self._family, counted, record, label)) / 3,
            np.log1p(self._clan_counts[label] - _own_kin(self._clan, counted, record, label)) / 3,
            np.log1p(with_name) / 2,
            np.log1p(with_both) / 2,
            np.log((with_both + 0.2) / (with_name + 1)) / 2 * (share >= CLEAR_MATCH),
            (with_both + 0.5) / (count + 1),
            maximum_by(sibling, share, len(label))[sibling] - share,
            np.log1p(np.bincount(sibling, share >= CLEAR_MATCH)[sibling]),
            np.log1p(present[record, label]),
            np.log1p(absent[record, label]),
            present[record, label] / (1 + present.max(1)[record]),
            np.log1p(places(sizes)) / 3,
            np.log1p(lengths[record]) / 3,
        ]
        features = [self._names.describe(matches, record, label), np.stack(columns, 1), self._profile[label]]
        return Candidates(sizes, label, np.concatenate(features, 1, dtype=np.float32))

    def _neighbours_found(self, mentions: Mentions, status: int) -> np.ndarray:
        """[records, labels]: findings of one status among each label's neighbours, the rarer counting for more."""
        chosen = mentions.status == status
        at = mentions.record[chosen].astype(np.int32), mentions.node[chosen].astype(np.int32)
        found = sparse.csr_array((np.ones(chosen.sum(), np.float32), at), (mentions.records, len(self._labels.graph)))
        return (found @ self._neighbours).toarray()


def _own_kin(group: np.ndarray, own: np.ndarray, record: np.ndarray, label: np.ndarray) -> np.ndarray:
    """How many of a record's own labels are in each candidate's group."""
    own_record, own_label = np.divmod(np.flatnonzero(own), own.shape[1])  # many times faster than `nonzero`
    keys, wanted = np.sort(own_record << 32 | group[own_label]), record << 32 | group[label]
    return np.searchsorted(keys, wanted, side="right") - np.searchsorted(keys, wanted)
