"""Dividing records into parts, with each patient and each set of copies on one side."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from gatit.records.duplicates import Outline, copy_keys

Group = list[int]


def stratified_split(outlines: Sequence[Outline], shares: Mapping[str, float], seed: int) -> list[str]:
    """Each record's part. The order of the rows does not matter.

    Groups are lined up by their rarest label and dealt out in turn, so every label is shared out as the whole is.
    """
    counts = Counter(label for outline in outlines for label in outline.labels)
    strata: dict[tuple[int, str], list[tuple[bytes, Group]]] = defaultdict(list)
    for group in _groups(outlines):
        members = [outlines[index] for index in group]
        rarest = min((counts[label], label) for member in members for label in member.labels)
        identity = min(member.digest + (member.id or "").encode() for member in members)
        strata[rarest].append((hashlib.blake2b(f"{seed}:".encode() + identity).digest(), group))

    parts = [""] * len(outlines)
    owed = dict.fromkeys(shares, 0.0)
    for stratum in sorted(strata.values(), key=min):
        for place, (_, group) in enumerate(sorted(stratum)):
            for name, share in shares.items():
                owed[name] += share * len(group)
            # A label that could be learnt always has a record in training.
            part = "train" if place == 0 and len(stratum) > 1 else max(owed, key=owed.__getitem__)
            owed[part] -= len(group)
            for index in group:
                parts[index] = part
    return parts


def date_split(outlines: Sequence[Outline], days: Sequence[float], shares: Mapping[str, float]) -> list[str]:
    """Each record's part, earliest first. A group goes by its last date, so training never sees a later one."""
    parts = [""] * len(outlines)
    remaining = iter(shares.items())
    part, end = next(remaining)
    placed = 0
    for group in sorted(_groups(outlines), key=lambda group: max(days[index] for index in group)):
        if placed >= round(end * len(outlines)):
            part, share = next(remaining, (part, 0.0))
            end += share
        placed += len(group)
        for index in group:
            parts[index] = part
    return parts


def _groups(outlines: Sequence[Outline]) -> list[Group]:
    """Records joined, directly or through others, by a patient, an id or being copies."""
    leaders = list(range(len(outlines)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    for keys in ([o.patient_id for o in outlines], [o.id for o in outlines], copy_keys(outlines)):
        first: dict[object, int] = {}
        for index, key in enumerate(keys):
            if key is not None:
                leaders[leader(index)] = leader(first.setdefault(key, index))
    groups = defaultdict(list)
    for index in range(len(outlines)):
        groups[leader(index)].append(index)
    return list(groups.values())
