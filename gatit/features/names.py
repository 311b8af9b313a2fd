"""The labels' names as weighted words, and which other words mean much the same."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from gatit.features.labels import Labels
from gatit.features.words import is_han, split_words, stems

MOST_WORDS = 10
TITLE, ALIAS, DESCENDANT = range(3)
_FILLERS = frozenset(
    split_words(
        "unspecified other specified nos nec not elsewhere classified otherwise of the and or in to due with by a an "
        "as for on at from site s 的 性 症 病"
    )
)
# Optional words in brackets, and what a diagnosis is without, need not be in a note.
_OPTIONAL = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\bwithout\b.*", re.IGNORECASE)
_SYNONYMS = 4
_LEAST_SIMILARITY = 0.6


@dataclass(repr=False)
class NameIndex:
    """Names are sorted by label; a word is a place in `vocabulary`."""

    vocabulary: list[str]
    label: np.ndarray
    kind: np.ndarray
    words: np.ndarray
    """[names, MOST_WORDS], the most telling first, padded with -1."""
    idf: np.ndarray
    synonyms: np.ndarray
    """[vocabulary, _SYNONYMS + 1]: the words of names that a note's word stands for, itself first."""
    similarities: np.ndarray

    def weights(self) -> np.ndarray:
        return np.where(self.words >= 0, self.idf[self.words], 0).astype(np.float32)

    def shares(self) -> sparse.csr_array:
        """[vocabulary, names]: each word's share of a name."""
        weights = self.weights()
        name, place = np.nonzero(self.words >= 0)
        shares = weights[name, place] / weights.sum(1)[name]
        at = self.words[name, place].astype(np.int32), name.astype(np.int32)
        return sparse.csr_array((shares, at), (len(self.vocabulary), len(self.words)))


def index_names(labels: Labels, other_words: list[str], embed: Callable[[list[str]], np.ndarray]) -> NameIndex:
    """`other_words` may stand for a name's words by meaning. They come from no patient's note."""
    names = [(label, kind, words) for label, kind, name in _names(labels) if (words := _name_words(name))]
    graph_words = [word for name in labels.graph.names for word in split_words(name)]
    surfaces = sorted({*other_words, *graph_words, *(w for *_, words in names for w in words)} - _FILLERS)
    shortest_first = sorted(surfaces, key=len, reverse=True)
    surface_of = dict(sorted(dict(zip(stems(shortest_first), shortest_first, strict=True)).items()))
    place = {stem: at for at, stem in enumerate(surface_of)}
    rows = [{place[stem] for stem in stems(words)} for *_, words in names]
    used = np.bincount([word for row in rows for word in row], minlength=len(place))
    # The root flattens the weights: a rare word must not stand for the whole of a name.
    idf = np.sqrt(np.log(1 + len(rows) / (1 + used))).astype(np.float32)
    table = np.full((len(rows), MOST_WORDS), -1, np.int32)
    for at, row in enumerate(rows):
        telling = sorted(row, key=lambda word: (used[word], word))[:MOST_WORDS]
        table[at, : len(telling)] = telling
    label, kind = np.array([name[:2] for name in names], np.int32).reshape(-1, 2).T.copy()
    return NameIndex(list(place), label, kind, table, idf, *_synonyms(list(surface_of.values()), used > 0, embed))


def _names(labels: Labels) -> list[tuple[int, int, str]]:
    graph = labels.graph
    label_at = {node: label for label, node in enumerate(labels.nodes.tolist())}
    names = []
    for label, node in enumerate(labels.nodes.tolist()):
        names += [(label, TITLE, graph.names[node]), *((label, ALIAS, alias) for alias in graph.aliases[node])]
    # Where labels are categories, the names of their finer diagnoses speak for them.
    for node, parent in enumerate(graph.parents.tolist()):
        if parent in label_at and node not in label_at:
            names += [(label_at[parent], DESCENDANT, name) for name in (graph.names[node], *graph.aliases[node])]
    return sorted(names)


def _name_words(name: str) -> list[str]:
    return [word for word in split_words(_OPTIONAL.sub(" ", name)) if word not in _FILLERS]


def _synonyms(
    surfaces: list[str], in_names: np.ndarray, embed: Callable[[list[str]], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    synonyms = np.tile(np.arange(len(surfaces), dtype=np.int32)[:, None], _SYNONYMS + 1)
    similarities = np.zeros(synonyms.shape, np.float32)
    similarities[:, 0] = in_names
    spelt = np.flatnonzero([len(word) > 2 and word.isalpha() and not is_han(word) for word in surfaces])
    targets = np.flatnonzero(in_names[spelt])
    if len(targets) > _SYNONYMS:
        vectors = torch.from_numpy(embed([surfaces[at] for at in spelt])).float()
        vectors = torch.nn.functional.normalize(vectors - vectors.mean(0), dim=-1)
        for rows in torch.arange(len(spelt)).split(2048):
            similarity = (vectors[rows] @ vectors[targets].T).masked_fill(rows[:, None] == torch.tensor(targets), 0)
            best, nearest = (part.numpy() for part in similarity.topk(_SYNONYMS))
            synonyms[spelt[rows.numpy()], 1:] = spelt[targets[nearest]]
            similarities[spelt[rows.numpy()], 1:] = np.where(best >= _LEAST_SIMILARITY, np.minimum(best, 0.95), 0)
    return synonyms, similarities
