"""Where preprocessed records lie."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shards:
    features: str
    """The features folder that they were made with."""
    train: list[str]
    valid: list[str]
