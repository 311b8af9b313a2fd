"""Metrics by the values of a column, with no group small enough to point at a patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from gatit.knowledge.graph import fold
from gatit.learning.metrics import Outcomes

FEWEST_PATIENTS = 11
SLICE_METRICS = ("micro_f1", "macro_f1", "precision", "recall", "recall_at_8", "calibration_error")
_MOST_SLICES = 30
_MOST_NUMBERS = 12  # a column with more distinct numbers is cut into quartiles
_LONGEST_VALUE = 60  # a longer value is prose, not a category
_MISSING, _OTHERS = "(missing)", "(all other values)"


@dataclass
class Slice:
    value: str
    records: int
    metrics: dict[str, float]


def slice_records(outcomes: Outcomes, values: Sequence[str], patients: np.ndarray) -> list[Slice]:
    """Small groups are pooled, and the pool is topped up if it is small too, since the totals would give it away."""
    groups = _groups(pd.Series(values))
    sizes = pd.Series(patients).groupby(groups).nunique().sort_values(ascending=False, kind="stable")
    shown = [name for name, size in sizes.items() if size >= FEWEST_PATIENTS and len(name) <= _LONGEST_VALUE]
    shown = shown[:_MOST_SLICES]
    while 0 < len(np.unique(patients[~groups.isin(shown)])) < FEWEST_PATIENTS:
        if not shown:
            return []
        shown.pop()
    members = {name: (groups == name).to_numpy() for name in sorted(shown, key=_order)}
    members[_OTHERS] = ~groups.isin(shown).to_numpy()
    scored = ((name, rows, outcomes.metrics(rows.astype(float))) for name, rows in members.items() if rows.any())
    return [Slice(name, int(rows.sum()), {key: found[key] for key in SLICE_METRICS}) for name, rows, found in scored]


def _groups(values: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").replace([np.inf, -np.inf], np.nan)
    if numbers.nunique() > _MOST_NUMBERS and numbers.count() >= 0.9 * (values != "").sum():
        edges = np.unique(numbers.quantile([0.25, 0.5, 0.75], interpolation="higher"))
        names = [f"below {edges[0]:g}", *(f"{low:g} to below {high:g}" for low, high in pairwise(edges))]
        ranges = pd.cut(numbers, [-np.inf, *edges, np.inf], right=False, labels=[*names, f"{edges[-1]:g} and above"])
        return ranges.astype(object).fillna(_MISSING)
    return values.groupby(values.map(fold)).transform("first").replace("", _MISSING)


def _order(name: str) -> tuple[bool, bool, float, str]:
    number = pd.to_numeric(name.split()[0], errors="coerce")
    return name == _MISSING, not name.startswith("below "), np.nan_to_num(number, nan=np.inf), fold(name)
