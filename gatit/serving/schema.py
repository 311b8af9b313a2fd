"""The shapes of requests and answers, as OpenAPI describes them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

Status = Literal["present", "absent", "uncertain", "past", "family"]
TextField = Literal["chief_complaint", "text"]

# Documented here and checked when it is read, so that a malformed record fails alone.
_RECORD = {
    "type": "object",
    "properties": {
        "id": {"type": "string"},
        "chief_complaint": {"type": "string"},
        "text": {"type": "string"},
        "numbers": {"type": "object", "additionalProperties": {"type": ["number", "string", "null"]}},
    },
    "examples": [{"id": "7", "text": "Cough and chills. Denies wheezing.", "numbers": {"pulse": 110}}],
}


class DiagnoseRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    records: list[Annotated[Any, WithJsonSchema(_RECORD)]]
    top_k: int = Field(10, ge=1, le=1000, description="Diagnoses per record. A selected one is never cut.")
    evidence: bool = Field(False, description="Say what drove each diagnosis. It rescores the record many times.")


class Span(BaseModel):
    """Offsets count Unicode code points."""

    field: TextField
    start: int
    end: int


class Finding(Span):
    entity: str
    name: str
    status: Status


class _Evidence(BaseModel):
    name: str
    spans: list[Span]
    weight: float = Field(description="Log-odds that the diagnosis loses without this. Negative speaks against it.")
    probability_without: float


class FindingEvidence(_Evidence):
    kind: Literal["finding"]
    entity: str
    status: Status
    path: list[str] = Field(description="Entities and relations in turn, from the finding to the diagnosis.")


class TextEvidence(_Evidence):
    kind: Literal["text"]


class MeasurementEvidence(_Evidence):
    kind: Literal["measurement"]
    value: float


class Diagnosis(BaseModel):
    label: str
    name: str
    probability: float
    selected: bool
    evidence: list[FindingEvidence | TextEvidence | MeasurementEvidence]


class Result(BaseModel):
    id: str
    diagnoses: list[Diagnosis]
    findings: list[Finding]
    numbers: dict[str, float]
    warnings: list[str]


class FailedRecord(BaseModel):
    id: str
    error: str


class ModelName(BaseModel):
    name: str | None
    version: str | None


class DiagnoseAnswer(BaseModel):
    model: ModelName
    results: list[Result | FailedRecord]


class Label(BaseModel):
    label: str
    name: str


class ExpectedMeasurement(BaseModel):
    name: str
    unit: str | None


class ModelDescription(ModelName):
    kind: str
    single_label: bool
    labels: list[Label] = Field(description="The labels of the training records.")
    unseen_labels: int = Field(description="How many further diagnoses of the graph the model can give.")
    measurements: list[ExpectedMeasurement]
    validation: dict[str, float]
    limits: dict[str, int | float]


class Refusal(BaseModel):
    detail: str
