"""The accuracy benchmark's classical peer: TF-IDF 1–2-grams and binned measurements into logistic regression."""

from collections import Counter

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from gatit.learning.metrics import Ranking
from gatit.learning.selection import Selection, best_f1
from gatit.records.record import Record

STRENGTHS = (1, 3, 10, 30, 100)
TUNING_LABELS = 20
RANKS = 256


def rank_with_tfidf(train: list[Record], valid: list[Record], test: list[Record]) -> tuple[Ranking, np.ndarray]:
    """The test ranking and each label's training count. C and the threshold are picked on `valid`."""
    seen = Counter(label for record in train for label in record.labels)
    names = [label for label, _ in seen.most_common()]
    unseen = sorted({label for record in valid + test for label in record.labels} - seen.keys())
    index, counts = {label: at for at, label in enumerate(names + unseen)}, np.array([seen[name] for name in names])
    x_train, x_valid, x_test = _features(train, valid, test)

    def has(records: list[Record], label: str) -> list[bool]:
        return [label in record.labels for record in records]

    def fit(label: str, strength: float) -> LogisticRegression:
        return LogisticRegression(C=strength, solver="liblinear", dual=True, tol=0.1).fit(x_train, has(train, label))

    def quality(strength: float) -> float:
        scores = [fit(label, strength).decision_function(x_valid) for label in names[:TUNING_LABELS]]
        return average_precision_score(np.ravel([has(valid, name) for name in names[:TUNING_LABELS]]), np.ravel(scores))

    strength = max(STRENGTHS, key=quality)
    models, single_label = [fit(label, strength) for label in names], counts.sum() == len(train)

    def rank(x: sparse.csr_matrix, records: list[Record], selection: Selection) -> Ranking:
        chances = torch.tensor(np.stack([model.predict_proba(x)[:, 1] for model in models], 1))
        chances = chances / chances.sum(1, keepdim=True) if single_label else chances
        truth = [np.array([index[label] for label in record.labels]) for record in records]
        return selection.rank(*chances.topk(min(RANKS, len(names))), truth, counts)

    selection = Selection() if single_label else best_f1(rank(x_valid, valid, Selection()), counts)
    return rank(x_test, test, selection), counts


def _features(train: list[Record], *others: list[Record]) -> list[sparse.csr_matrix]:
    measured = sorted({name for record in train for name in record.numbers})
    levels = np.linspace(0.1, 0.9, 9)
    edges = {name: np.quantile([r.numbers[name] for r in train if name in r.numbers], levels) for name in measured}

    def text(record: Record) -> str:
        return f"{record.chief_complaint} {record.text}"

    def bins(record: Record) -> list[str]:
        return [f"{name}{np.searchsorted(edges[name], value)}" for name, value in record.numbers.items()] or ["none"]

    words = TfidfVectorizer(token_pattern=r"[\u4e00-\u9fff]|[a-z0-9]+", ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    words.fit(map(text, train))
    numbers = TfidfVectorizer(analyzer=bins, use_idf=False).fit(train)
    parts = ([words.transform(map(text, records)), numbers.transform(records)] for records in (train, *others))
    return [sparse.hstack(part).tocsr() for part in parts]
