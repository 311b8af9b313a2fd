"""`gatit predict`: rank diagnoses for a file of records."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

import gatit
from gatit.commands.options import add_model_argument, add_precision_option, add_set_option
from gatit.garbage import collector_paused


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("file", metavar="FILE", help="the records; a labels column is ignored")
    parser.add_argument("--top-k", type=int, default=10, metavar="N", help="diagnoses per record (default: 10)")
    parser.add_argument("--out", metavar="FILE", help="a .jsonl, .csv or .parquet file (default: standard output)")
    parser.add_argument("--evidence", action="store_true", help="say what drove each diagnosis; much slower")
    parser.add_argument("--distributed", action="store_true", help="spread the records over a Ray cluster")
    add_precision_option(parser)
    add_set_option(parser)


def run(arguments: argparse.Namespace) -> None:
    from gatit.config import parse_assignments, validate_settings
    from gatit.errors import GatitError
    from gatit.inference.results_file import check_output, write_results
    from gatit.records.reading import read_records
    from gatit.storage.models import fetch_model

    top_k, evidence, changes = arguments.top_k, arguments.evidence, parse_assignments(arguments.set)
    check_output(arguments.out, arguments.file, top_k)
    if fixed := next((key for key in changes if not key.startswith(("data.", "cluster."))), None):
        raise GatitError(f"Only data and cluster settings can be set for prediction, not '{fixed}'.")
    model = fetch_model(arguments.model).folder

    with collector_paused():
        from gatit.inference.folder import read_manifest

    # The cluster that trained the model says nothing about the one at hand.
    settings = validate_settings({"data": read_manifest(model)["settings"]["data"]}).updated(changes)
    records = read_records(arguments.file, settings.data, labelled=False)
    if arguments.distributed:
        from gatit.cluster.prediction import predict_on_cluster

        batches = predict_on_cluster(model, records, settings.cluster, top_k, evidence, arguments.precision)
    else:
        from gatit.cluster.chunks import in_chunks

        with collector_paused(freeze=True):
            predictor = gatit.load(model, precision=arguments.precision)
        batches = (predictor.predict(chunk, top_k, evidence) for chunk in in_chunks(records))
    counts: Counter[str] = Counter()
    try:
        write_results(_counted(batches, counts), arguments.out, top_k, evidence)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    finally:
        batches.close()
    place = f" to {arguments.out}" if arguments.out else ""
    remarks = "".join(f", {counts[kind]:,} with {kind}" for kind in ("an error", "a warning") if counts[kind])
    print(f"Wrote {counts['results']:,} results{place}{remarks}.", file=sys.stderr)


def _counted(batches: Iterable[list[dict]], counts: Counter[str]) -> Iterator[list[dict]]:
    from tqdm import tqdm

    with tqdm(desc="Predicting", unit=" records", leave=False, disable=None) as bar:
        for results in batches:
            errors = sum("error" in result for result in results)
            warned = sum(bool(result.get("warnings")) for result in results)
            counts.update({"results": len(results), "an error": errors, "a warning": warned})
            with bar.external_write_mode():
                yield results
            bar.update(len(results))
