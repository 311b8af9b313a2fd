"""The one validated settings tree, from defaults, a YAML file and KEY=VALUE overrides."""

from collections.abc import Iterable, Mapping
from typing import Any

import yaml
from pydantic import Field, ValidationError

from gatit.errors import GatitError
from gatit.settings.cluster import ClusterSettings
from gatit.settings.data import DataSettings
from gatit.settings.model import FeatureSettings, ModelSettings, TrainingSettings
from gatit.settings.notes import NoteSettings
from gatit.settings.section import Section
from gatit.settings.serve import ServeSettings


class Settings(Section):
    records: str | None = None
    """The records to train on: one file, or a folder of train, valid and test files."""
    graph: str | None = None
    """A graph folder, or `icd10cm`. Without one, the labels' own names are the graph."""
    name: str = Field("gatit", pattern=r"^[A-Za-z0-9][\w.-]*$", max_length=100)
    """The name that the model is registered under."""
    out: str | None = None
    """A folder to write the model to, besides the registry."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seed of the initial weights, the batches and dropout."""
    data: DataSettings = DataSettings()
    notes: NoteSettings = NoteSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    cluster: ClusterSettings = ClusterSettings()
    serve: ServeSettings = ServeSettings()

    def updated(self, changes: Mapping[str, Any]) -> "Settings":
        """A validated copy with changes given by dotted key, such as `{"model.dropout": 0.2}`."""
        tree = self.model_dump()
        for key, value in changes.items():
            *parents, leaf = key.split(".")
            branch = tree
            for parent in parents:
                branch = branch.setdefault(parent, {})
                if not isinstance(branch, dict):
                    raise GatitError(f"There is no setting '{key}'.")
            branch[leaf] = value
        return validate_settings(tree)


def validate_settings(tree: Any) -> Settings:
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise GatitError(f"There is no setting '{key}'.") from None
        raise GatitError(f"The setting '{key or 'file'}' is not valid: {problem['msg']}.") from None


def parse_settings(yaml_text: str) -> Settings:
    return validate_settings(_parse_yaml(yaml_text, "The settings file") or {})


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` strings as changes for `Settings.updated`. A value is YAML, or else plain text such as `|`."""
    changes = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise GatitError(f"--set takes KEY=VALUE, not '{assignment}'.")
        changes[key.strip()] = _parse_yaml(value, f"The value of '{key}'") if len(value) > 1 else value
    return changes


def _parse_yaml(text: str, what: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise GatitError(f"{what} is not valid YAML{f' (line {mark.line + 1})' if mark else ''}.") from None
