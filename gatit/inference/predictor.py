"""A trained model, ready to diagnose. It needs nothing but its folder."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from safetensors import SafetensorError
from safetensors.torch import load_model

from gatit.config import validate_settings
from gatit.errors import GatitError
from gatit.features.featurizer import Featurizer, ReadRecord
from gatit.hardware import for_each_batch, pick_device
from gatit.inference.folder import WEIGHTS, read_manifest
from gatit.knowledge.negation import STATUSES
from gatit.learning.batches import Collator, ragged
from gatit.learning.calibration import Calibration
from gatit.learning.metrics import Ranking
from gatit.learning.selection import Selection
from gatit.learning.shards import by_token_budget
from gatit.model.inputs import Knowledge
from gatit.model.kinds import build_network
from gatit.records.reading import record_from_mapping
from gatit.records.record import Record, is_blank

Result = dict[str, Any]
_RECORDS_AT_ONCE = 1024


class Predictor:
    def __init__(
        self,
        folder: Path,
        name: str | None = None,
        version: str | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> None:
        folder = Path(folder)
        manifest, knowledge = read_manifest(folder), Knowledge.load(folder)
        self.settings = validate_settings(manifest["settings"])
        if precision:
            self.settings = self.settings.updated({"training.precision": precision})
        self.name, self.version = name or self.settings.name, version
        self.validation: dict[str, float] = manifest["validation"]
        self.featurizer = Featurizer(folder).loaded()
        self.graph, self.labels = self.featurizer.graph, self.featurizer.labels
        self.measurements, self.single_label = self.featurizer.measurements, self.labels.single_label
        self._device = pick_device(device)
        self._network = build_network(self.settings, knowledge)
        try:
            load_model(self._network, folder / WEIGHTS)
        except (RuntimeError, SafetensorError):
            raise GatitError(f"The model in '{folder}' is damaged: its weights do not fit its settings.") from None
        self._network.to(self._device).freeze_for_inference()
        self._collate = Collator(self.settings, knowledge)
        self._calibration = Calibration(knowledge, self._network.terms, manifest["calibration"])
        self._selection = Selection(**manifest["selection"])

    def predict(self, records: Any, top_k: int = 10, evidence: bool = False) -> list[Result]:
        """One result per record, in order. Records are dicts, plain notes or the rows of a DataFrame."""
        if top_k < 1:
            raise GatitError("top_k must be at least 1.")
        if hasattr(records, "columns"):
            records = records.to_dict("records")
        numbered = enumerate([records] if isinstance(records, str | Mapping | Record) else records, 1)
        results: list[Result] = []
        while chunk := [self._read(*item) for item in islice(numbered, _RECORDS_AT_ONCE)]:
            scored = iter(self._diagnose([item for item in chunk if isinstance(item, ReadRecord)], top_k, evidence))
            results += [next(scored) if isinstance(item, ReadRecord) else item for item in chunk]
        return results

    def rank(self, records: Sequence[Record]) -> Ranking:
        """Every diagnosis that the model scores for each record, best first."""
        return self._rank(self.featurizer.featurize(records))

    def accept(self, position: int, item: Any) -> Record | Result:
        """A caller's item as a record, or the result that says why it is none. `position` is the default id."""
        item = {"text": item} if isinstance(item, str) else item
        try:
            if not isinstance(item, Record | Mapping):
                raise GatitError("A record must be a note or a mapping of fields.")
            item = item if isinstance(item, Record) else record_from_mapping(item, self.settings.data, position)
            if item.is_empty:
                raise GatitError("The record has no text and no chief complaint.")
        except GatitError as error:
            given = item.get("id") if isinstance(item, Mapping) else getattr(item, "id", None)
            return {"id": str(position if given is None else given), "error": str(error)}
        return item

    def _read(self, position: int, item: Any) -> ReadRecord | Result:
        record = self.accept(position, item)
        if not isinstance(record, Record):
            return record
        read = self.featurizer.read_record(record)
        if is_blank(read.note.text + read.note.chief_complaint):
            return {"id": record.id, "error": "The record has no text outside the sections that are left out."}
        return read

    @torch.inference_mode()
    def _rank(self, table: pa.Table) -> Ranking:
        trained = self.labels.trained
        columns = trained + (self.settings.features.candidates if len(self.labels) > trained else 0)
        probabilities = torch.zeros(len(table), columns, dtype=torch.float64)
        labels = torch.full(probabilities.shape, -1)

        @torch.inference_mode()
        def score(rows: np.ndarray) -> None:
            scores = self._network(self._collate(table.take(rows)).to(self._device)).to(torch.device("cpu"))
            used = rows, slice(scores.labels.shape[1])
            probabilities[used], labels[used] = self._calibration.probabilities(scores), scores.labels

        for_each_batch(score, list(by_token_budget(table, self._device)), self._device)
        sizes, truth = ragged(table, "labels")
        return self._selection.rank(probabilities, labels, np.split(truth, np.cumsum(sizes))[:-1], self.labels.counts)

    def _diagnose(self, records: list[ReadRecord], top_k: int, evidence: bool) -> list[Result]:
        if not records:
            return []
        table = self.featurizer.tabulate(records)
        ranking = self._rank(table)
        shown = (ranking.labels >= 0) & (ranking.selected | (np.arange(ranking.labels.shape[1]) < top_k))
        results = []
        for row, (read, is_cut_short) in enumerate(zip(records, table["is_cut_short"].to_pylist(), strict=True)):
            parts = (
                part[row, shown[row]].tolist() for part in (ranking.labels, ranking.probabilities, ranking.selected)
            )
            result = self._result(read, zip(*parts, strict=True), is_cut_short)
            if evidence:
                from gatit.inference.evidence import add_evidence

                add_evidence(self, read.record, result)
            results.append(result)
        return results

    def _result(self, read: ReadRecord, ranked: Iterable[tuple[Any, ...]], is_cut_short: bool) -> Result:
        spellings, names, graph = self.labels.spellings, self.labels.names, self.graph
        warnings = list(dict.fromkeys(read.record.warnings + read.note.warnings))
        if is_cut_short:
            limit = self.settings.features.max_tokens
            warnings.append(f"The note is longer than {limit:,} tokens; the encoder did not read the rest.")
        return {
            "id": read.record.id,
            "diagnoses": [
                {"label": spellings[at], "name": names[at], "probability": chance, "selected": chosen, "evidence": []}
                for at, chance, chosen in ranked
            ],
            "findings": [
                {
                    "entity": graph.ids[finding.node],
                    "name": graph.names[finding.node],
                    "field": field,
                    "start": finding.start,
                    "end": finding.end,
                    "status": STATUSES[finding.status],
                }
                for field, finding in read.findings
            ],
            "numbers": read.note.numbers,
            "warnings": warnings,
        }
