"""Vectorised steps on ragged data, kept as flat arrays with an owner per element."""

import numpy as np


def owners(lengths: np.ndarray) -> np.ndarray:
    """[2, 0, 1] gives [0, 0, 2]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def starts(lengths: np.ndarray) -> np.ndarray:
    """[2, 0, 1] gives [0, 2, 2]."""
    return np.cumsum(lengths) - lengths


def places(lengths: np.ndarray) -> np.ndarray:
    """[2, 0, 1] gives [0, 1, 0]."""
    return np.arange(np.sum(lengths)) - np.repeat(starts(lengths), lengths)


def best_of_each(owner: np.ndarray, score: np.ndarray, most: int | np.ndarray) -> np.ndarray:
    """Indexes of each owner's `most` highest scores, by owner and then best first. Ties keep their order."""
    order = np.lexsort((-score, owner))
    return order[places(np.bincount(owner)) < (most if isinstance(most, int) else most[owner[order]])]


def maximum_by(owner: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Each owner's largest value, and at least zero."""
    largest = np.zeros(size, values.dtype)
    np.maximum.at(largest, owner, values)
    return largest


def locate(sorted_keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each wanted key stands, and whether it is there at all."""
    if not len(sorted_keys):
        return np.zeros(wanted.shape, np.intp), np.zeros(wanted.shape, bool)
    at = np.minimum(np.searchsorted(sorted_keys, wanted), len(sorted_keys) - 1)
    return at, sorted_keys[at] == wanted
