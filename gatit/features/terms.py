"""Hashed words, word pairs and measurement ranges: what the training records are counted by."""

import zlib

import numpy as np
from scipy import sparse

from gatit.arrays import locate
from gatit.features.words import Words

_MIN_PATIENTS = 3  # a term that fewer patients share could identify one of them
_MOST_TERMS = 50_000
_MIX = 1_000_003
_MASK = 2**32 - 1


def hash_terms(words: Words, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each term's record and hash. `ranges` is [records, measurements]: each value's range, or -1 if missing."""
    plain = np.array([zlib.crc32(stem.encode()) for stem in words.stems], np.int64)
    single = plain + (words.status == 1)  # a denied word is another term
    adjacent = words.clause[1:] == words.clause[:-1]
    pairs = (single[:-1] * _MIX + single[1:])[adjacent]
    measured, measurement = np.nonzero(ranges >= 0)
    records = [words.record, words.record[1:][adjacent], words.record[words.is_chief], measured]
    hashes = [single, pairs, single[words.is_chief] + 2, measurement * _MIX + ranges[measured, measurement]]
    return np.concatenate(records), np.concatenate(hashes) & _MASK


def shared_terms(patients: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The vocabulary: the sorted hashes that most patients share."""
    terms, counts = np.unique(np.unique(patients << 32 | hashes) & _MASK, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_TERMS]
    return np.sort(terms[commonest[counts[commonest] >= _MIN_PATIENTS]])


def term_matrix(vocabulary: np.ndarray, words: Words, ranges: np.ndarray) -> sparse.csr_array:
    """[records, vocabulary]: how often each term occurs."""
    record, hashes = hash_terms(words, ranges)
    term, known = locate(vocabulary, hashes)
    ones = np.ones(known.sum(), np.float32)
    return sparse.csr_array((ones, (record[known], term[known])), (words.records, len(vocabulary)))


def tf_idf(terms: sparse.csr_array, term_records: np.ndarray, records: int) -> np.ndarray:
    """The weight of each stored element of `terms`, with unit length per record."""
    weights = (1 + np.log(terms.data)) * (1 + np.log((1 + records) / (1 + term_records[terms.indices])))
    record = terms.tocoo().row
    return weights / np.sqrt(np.bincount(record, weights**2))[record]
