"""The HTTP API of one replica. Keys, body sizes and health are the gate's."""

import codecs
from collections.abc import Awaitable, Callable
from importlib import metadata, resources
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import ValidationError
from pydantic_core import to_json

from gatit.inference.predictor import Predictor
from gatit.records.measurements import known_measurement
from gatit.records.record import Record
from gatit.serving import schema
from gatit.serving.batching import Batcher, Predict, Result
from gatit.serving.gate import BODY, MODEL_HEADER, PAGE_FILES
from gatit.settings.serve import ServeSettings

_MOST_FIELDS = 200  # in a record, besides the model's measurements
_LIMITS = {"max_body_bytes", "max_records", "max_characters", "queued_requests", "timeout_seconds"}
_REFUSALS = {
    401: "The API key is missing or wrong",
    408: "The request took too long",
    413: "The body is too large",
    422: "The request is malformed, or has too many records or too long a note",
    429: "The queue is full",
    503: "No replica could answer",
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def build_api(predictor: Predictor, predict: Predict, settings: ServeSettings) -> FastAPI:
    api = FastAPI(
        title="gatit",
        summary="Ranked diagnoses. Decision support for research; not a medical device.",
        version=metadata.version("gatit"),
        docs_url=None,  # these pages load scripts from a third party
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    batcher = Batcher(predict, settings.batch_tokens)
    model = {"name": predictor.name, "version": predictor.version}
    headers = {"Cache-Control": "no-store", MODEL_HEADER: quote("/".join(filter(None, model.values())))}
    description = _describe(predictor, settings).model_dump_json()
    body_schema = {"application/json": {"schema": schema.DiagnoseRequest.model_json_schema()}}

    @api.post(
        "/v1/diagnose",
        response_model=schema.DiagnoseAnswer,
        responses={status: {"model": schema.Refusal, "description": why} for status, why in _REFUSALS.items()},
        openapi_extra={"requestBody": {"required": True, "content": body_schema}},
    )
    async def diagnose(request: Request) -> Response:
        """One result per record, in order. A record that cannot be scored has an `error` in place of diagnoses."""
        asked = _parse(request.scope[BODY], settings)
        items = [_accept(position, item, predictor, settings) for position, item in enumerate(asked.records, 1)]
        records = [item for item in items if isinstance(item, Record)]
        scored = iter(await batcher.predict(records, asked.top_k, asked.evidence))
        results = [next(scored) if isinstance(item, Record) else item for item in items]
        return Response(to_json({"model": model, "results": results}), 200, headers, "application/json")

    @api.get("/v1/model", response_model=schema.ModelDescription)
    async def describe() -> Response:
        """The labels, the measurements that the model expects, its validation figures and the service's limits."""
        return Response(description, 200, headers, "application/json")

    @api.get("/readyz", response_model=schema.ModelName)
    async def ready() -> dict[str, Any]:
        """200 when a replica can take a request."""
        return model

    for route, (name, media_type) in PAGE_FILES.items():
        api.get(route, include_in_schema=False)(_page_file(name, media_type))
    return api


def _parse(body: bytes, settings: ServeSettings) -> schema.DiagnoseRequest:
    """FastAPI's own refusal would quote the input."""
    try:
        asked = schema.DiagnoseRequest.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "extra_forbidden":
            raise HTTPException(422, "The body takes only 'records', 'top_k' and 'evidence'.") from None
        raise HTTPException(422, f"{(problem['loc'] or ['The body'])[0]}: {problem['msg']}.") from None
    if len(asked.records) > settings.max_records:
        raise HTTPException(422, f"A request may have at most {settings.max_records} records.")
    return asked


def _accept(position: int, item: Any, predictor: Predictor, settings: ServeSettings) -> Record | Result:
    most_fields = _MOST_FIELDS + len(predictor.measurements)
    if isinstance(item, dict) and sum(len(part) for part in (item, *item.values()) if type(part) is dict) > most_fields:
        raise HTTPException(422, f"Record {position} has more than {most_fields} fields and numbers.")
    record = predictor.accept(position, item)
    if isinstance(record, Record) and len(record.chief_complaint) + len(record.text) > settings.max_characters:
        raise HTTPException(422, f"Record {position} has more than {settings.max_characters} characters of text.")
    return record


def _describe(predictor: Predictor, settings: ServeSettings) -> schema.ModelDescription:
    labels = predictor.labels
    return schema.ModelDescription(
        name=predictor.name,
        version=predictor.version,
        kind=predictor.settings.model.kind,
        single_label=predictor.single_label,
        labels=[schema.Label(label=labels.spellings[at], name=labels.names[at]) for at in range(labels.trained)],
        unseen_labels=len(labels) - labels.trained,
        measurements=[
            schema.ExpectedMeasurement(name=name, unit=known.unit if (known := known_measurement(name)) else None)
            for name in predictor.measurements
        ],
        validation=predictor.validation,
        limits=settings.model_dump(include=_LIMITS) | {"max_tokens": predictor.settings.features.max_tokens},
    )


def _page_file(name: str, media_type: str) -> Callable[[], Awaitable[Response]]:
    content = (resources.files("gatit.serving") / "page" / name).read_bytes()

    async def send() -> Response:
        return Response(content, 200, _PAGE_HEADERS, media_type)

    return send
