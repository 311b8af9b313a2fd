"""The settings that a sweep varies, and over what."""

import itertools
import math
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError, model_validator

from gatit.config import Settings
from gatit.errors import GatitError
from gatit.settings.section import Section
from gatit.storage import paths

MOST_SHARD_SETS = 16
# Trials are compared on the same validation records, and run on the same resources.
_SEARCHABLE = ("model.", "training.", "features.", "notes.")
_CHANGES_THE_SCORE = ("notes.task", "training.target_recall")


class Range(Section):
    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> "Range":
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError
        return self


Space = dict[str, Range | list[bool | int | float | str | None]]


def default_space(settings: Settings) -> dict[str, Any]:
    dropout = {"model.dropout": {"low": 0.0, "high": 0.5}}
    if settings.model.kind != "gatit":  # the others have no light attention and no GAT
        return dropout | {"training.rate": {"low": 2e-4, "high": 1e-2, "log": True}}
    weight = {"low": 0.0, "high": 1.0}
    return {"model.omega1": weight, "model.omega2": weight, **dropout, "model.gat_layers": {"low": 1, "high": 5}}


def read_space(file: str) -> Any:
    try:
        return yaml.safe_load(paths.read_text(file))
    except yaml.YAMLError:
        raise GatitError(f"The search space {file} is not valid YAML.") from None


def check_space(tree: Any, settings: Settings) -> Space:
    if not tree or not isinstance(tree, dict):
        raise GatitError("A search space maps settings to their values, such as `model.dropout: [0.1, 0.3]`.")
    try:
        space = TypeAdapter(Space).validate_python(tree)
    except ValidationError as error:
        raise GatitError(
            f"Give '{error.errors()[0]['loc'][0]}' of the search space by its dotted name, with a list of values or "
            "with {low, high}, low below high, and above 0 for `log: true`."
        ) from None
    for key, values in space.items():
        if not key.startswith(_SEARCHABLE) or key in _CHANGES_THE_SCORE:
            raise GatitError(f"'{key}' cannot be searched: trials must share their records, score and resources.")
        if not values:
            raise GatitError(f"The search space lists no value for '{key}'.")
        for value in examples(values):
            settings.updated({key: value})
    return space


def examples(values: Range | list) -> list:
    return [values.low, values.high] if isinstance(values, Range) else values


def is_whole(key: str, values: Range, settings: Settings) -> bool:
    """Whether the setting takes whole numbers. `low: 0, high: 1` alone does not say."""
    section, name = key.split(".", 1)
    return isinstance(getattr(getattr(settings.updated({key: values.low}), section), name), int)


def shard_variants(space: Space, settings: Settings) -> list[dict[str, Any]]:
    """Every combination of the searched settings that change the shards; `[{}]` if none does."""
    from gatit.features.fitting import shard_settings

    shaping = {}
    for key, values in space.items():
        if any(
            shard_settings(settings.updated({key: value})) != shard_settings(settings) for value in examples(values)
        ):
            if isinstance(values, Range):
                raise GatitError(f"Each value of '{key}' needs its own preprocessing, so list the values to try.")
            shaping[key] = values
    if math.prod(map(len, shaping.values())) > MOST_SHARD_SETS:
        raise GatitError(f"Searching {', '.join(shaping)} needs over {MOST_SHARD_SETS} preprocessings; list fewer.")
    return [dict(zip(shaping, values, strict=True)) for values in itertools.product(*shaping.values())]
