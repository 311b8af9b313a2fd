"""gatit evaluate"""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from gatit.commands.options import add_model_argument, add_precision_option, add_set_option
from gatit.errors import GatitError
from gatit.garbage import collector_paused

if TYPE_CHECKING:
    from gatit.records.columns import Layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("file", metavar="FILE", help="labelled records")
    parser.add_argument(
        "--out", default="evaluation", metavar="DIR", help="where metrics.json and report.html go (default: evaluation)"
    )
    parser.add_argument("--slice", action="append", default=[], metavar="COLUMN", help="also score by this column")
    add_precision_option(parser)
    add_set_option(parser)


def run(arguments: argparse.Namespace) -> None:
    import gatit
    from gatit.config import parse_assignments
    from gatit.inference.evaluation import evaluate
    from gatit.inference.report import metric_lines, render_report, summary
    from gatit.records.reading import RecordFile
    from gatit.storage import paths
    from gatit.storage.models import is_mlflow_uri, pin

    model = pin(arguments.model)
    with collector_paused(freeze=True):
        predictor = gatit.load(model, precision=arguments.precision)
    settings = predictor.settings.updated(parse_assignments(arguments.set))
    records = RecordFile(arguments.file, settings.data, labelled=True, keep=arguments.slice)
    _refuse_private_columns(records.layout, arguments.slice)
    files = [paths.join(arguments.out, name) for name in ("metrics.json", "report.html")]
    with paths.replacing(files[0]) as metrics, paths.replacing(files[1]) as report:
        evaluation = evaluate(predictor, records, list(records.layout.kept.values()))
        metrics.write_text(json.dumps(summary(predictor, evaluation), indent=2, ensure_ascii=False), "utf-8")
        report.write_text(render_report(predictor, evaluation), "utf-8")

    print(
        f"{evaluation.outcomes.records:,} records; in percent, with 95% intervals:", *metric_lines(evaluation), sep="\n"
    )
    if evaluation.unscored:
        print(f"Records with no text to read, counted as misses: {evaluation.unscored:,}.")
    if evaluation.unlabelled:
        print(f"Records with no label, left out: {evaluation.unlabelled:,}.")
    print(f"Wrote {' and '.join(files)}.")
    if is_mlflow_uri(model):
        from gatit.storage.tracking import log_evaluation

        log_evaluation(model, evaluation.metrics, files)


def _refuse_private_columns(layout: Layout, columns: list[str]) -> None:
    private = {column for role in ("text", "chief_complaint", "id", "patient_id") for column in layout.roles[role]}
    for column in columns:
        if layout.find(column) in private:
            raise GatitError(f"A report holds no patient's text or id, so it cannot be sliced by '{column}'.")
