"""What the training records say about each label. A training record's own share is always taken out again."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

from gatit.arrays import maximum_by

ASSOCIATIONS = 5
# A term speaks for a label when the label follows it this often, or this many times as often as by chance.
_LEAST_PRECISION = 0.03
_LEAST_LIFT = 4


@dataclass(repr=False)
class Counts:
    """Numbers of training records. Those of separate batches add up."""

    records: np.ndarray
    with_term: np.ndarray
    with_name: np.ndarray
    """Per label: records that clearly match one of its names."""
    with_name_and_label: np.ndarray
    with_term_and_label: sparse.csr_array

    @classmethod
    def blank(cls, records: int, terms: int, labels: int) -> "Counts":
        with_term, with_name, with_both = (np.zeros(size, np.int64) for size in (terms, labels, labels))
        pairs = sparse.csr_array((terms, labels), dtype=np.int64)
        return cls(np.array([records]), with_term, with_name, with_both, pairs)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    def save(self, file: Path) -> None:
        arrays = dict(vars(self))
        pairs = arrays.pop("with_term_and_label").sorted_indices().tocoo()
        save_file(arrays | {"pairs": np.stack([pairs.row, pairs.col, pairs.data]).astype(np.int32)}, file)

    @classmethod
    def load(cls, file: Path) -> "Counts":
        arrays = load_file(file)
        term, label, count = arrays.pop("pairs")
        shape = len(arrays["with_term"]), len(arrays["with_name"])
        return cls(**arrays, with_term_and_label=sparse.csr_array((count, (term, label)), shape))


class Associations:
    """How strongly a record's terms go with each training label."""

    def __init__(self, counts: Counts, label_counts: np.ndarray) -> None:
        self._records = int(counts.records[0])
        self._with_term, self._with_label = counts.with_term.astype(np.float32), label_counts.astype(np.float32)
        pairs = counts.with_term_and_label.tocoo()
        kept = self._is_telling(pairs.data, self._with_term[pairs.row] - 1, self._with_label[pairs.col])
        shape = len(counts.with_term), len(label_counts)
        self._pairs = sparse.csr_array((pairs.data[kept].astype(np.float32), (pairs.row[kept], pairs.col[kept])), shape)

    def _is_telling(self, both: np.ndarray, with_term: np.ndarray, with_label: np.ndarray) -> np.ndarray:
        chance = with_label / self._records
        return both > with_term * np.minimum(np.maximum(_LEAST_PRECISION, chance), _LEAST_LIFT * chance)

    def __call__(self, terms: sparse.csr_array, own: np.ndarray | None) -> np.ndarray:
        """[ASSOCIATIONS, records, training labels]. `own` marks the labels of records that were counted."""
        records, labels = terms.shape[0], len(self._with_label)
        record, term = terms.tocoo().coords
        term_counts = self._with_term[term] - (own is not None)
        idf = np.log((1 + self._records) / (1 + term_counts))
        pairs = self._pairs[term]
        sizes, label = np.diff(pairs.indptr), pairs.indices.astype(np.int64)
        cell = np.repeat(record.astype(np.int64) * labels, sizes) + label
        counted = 0 if own is None else own[:, :labels].ravel()[cell]
        both, with_label = pairs.data - counted, self._with_label[label] - counted
        with_term = np.repeat(term_counts, sizes)
        both *= self._is_telling(both, with_term, with_label)

        cells, precision = records * labels, both / (with_term + 2)
        weight = np.repeat(idf**2 / np.bincount(record, idf**2 + 1e-6)[record], sizes)
        lift = precision * self._records / (with_label + 1)
        features = [
            maximum_by(cell, precision, cells),
            maximum_by(cell, 2 * both / (with_term + with_label + 2), cells),
            maximum_by(cell, both * precision / (both + 1), cells) ** 0.5,
            np.bincount(cell, weight * both / (with_label + 1), cells) ** 0.5,
            np.log1p(np.bincount(cell, weight * lift, cells)),
        ]
        return np.stack(features, dtype=np.float32).reshape(ASSOCIATIONS, records, labels)
