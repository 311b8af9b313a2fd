"""Score extraction against marked pages: micro F1 over each page's distinct lower-cased mentions, per relation.

python benchmarks/extraction.py FOLDER [--part held-out|development] [--endpoint URL --model NAME]

FOLDER holds pages.parquet (id, name, source, text) and gold.parquet (id, source, relation, mention).
"""

import argparse
import hashlib
import time
from pathlib import Path

import pyarrow.parquet as pq

from gatit.knowledge.building.assembly import build_graph
from gatit.knowledge.building.endpoint import EndpointExtractor
from gatit.knowledge.building.mentions import HAS_SYMPTOM, HAS_TREATMENT
from gatit.knowledge.building.pages import read_pages
from gatit.knowledge.building.rules import extract_offline
from gatit.knowledge.graph import Graph


def part_of(page_id: str) -> str:
    """Fixed before any page was read. It goes by id, so that all pages on a disease fall on one side."""
    return "held-out" if hashlib.sha256(page_id.encode()).digest()[0] % 2 else "development"


def distinct(rows: list[dict], relation: str, pages: set[tuple[str, str]]) -> set[tuple[str, str, str]]:
    wanted = (row for row in rows if row["relation"] == relation and (row["id"], row["source"]) in pages)
    return {(row["id"], row["source"], row["mention"].strip().lower()) for row in wanted}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["held-out", "development"], default="held-out")
    parser.add_argument("--endpoint")
    parser.add_argument("--model")
    arguments = parser.parse_args()

    pages = [page for page in read_pages(str(arguments.folder / "pages.parquet")) if part_of(page.id) == arguments.part]
    extract = EndpointExtractor(arguments.endpoint, arguments.model) if arguments.endpoint else extract_offline
    started = time.process_time()
    found = [mention._asdict() for mention in build_graph(pages, extract, Graph.empty()).mentions]
    print(f"{len(pages)} {arguments.part} pages in {time.process_time() - started:.1f} s of CPU")
    gold = pq.read_table(arguments.folder / "gold.parquet").to_pylist()
    for source in ["all", *sorted({page.source for page in pages})]:
        scored = {(page.id, page.source) for page in pages if source in ("all", page.source)}
        for relation in (HAS_SYMPTOM, HAS_TREATMENT):
            ours, theirs = distinct(found, relation, scored), distinct(gold, relation, scored)
            hits = 100 * len(ours & theirs)
            print(
                f"{source:10} {relation:14} precision {hits / max(len(ours), 1):4.1f}  "
                f"recall {hits / max(len(theirs), 1):4.1f}  F1 {2 * hits / max(len(ours) + len(theirs), 1):4.1f}"
            )


if __name__ == "__main__":
    main()
