"""Train each system on each data set, score it on `test`, and write the tables of docs/accuracy.md.

    python benchmarks/accuracy.py DATA --work DIR [--only SET/SYSTEM ...]

DATA holds the folders that sets.py names. Results are kept in DIR, so a second call runs only what is missing. A row
that has no result in DIR stays as the page has it.
"""

import argparse
import json
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pandas as pd
from sets import ROOT, SETS, DataSet, records_folder, trained_model
from tfidf import rank_with_tfidf

import gatit
from gatit.cluster.embedded import ray_session
from gatit.learning.metrics import Outcomes, Ranking
from gatit.records.reading import read_records
from gatit.settings.data import DataSettings

COLUMNS = {
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "recall": "recall",
    "recall_at_8": "recall@8",
    "recall_at_50": "recall@50",
    "rare_recall_at_50": "rare recall@50",
    "calibration_error": "calibration error",
}
RESAMPLES = 200
RANKS = 50
MARK = "<!-- tables -->"


def run(data: Path, work: Path, chosen: DataSet, system: str) -> dict[str, list[float]]:
    folder = records_folder(data, work, chosen)

    def read(part: str) -> list:
        return list(read_records(str(folder / f"{part}.parquet"), DataSettings(), labelled=True))

    if system == "tfidf":
        return with_intervals(*rank_with_tfidf(read("train"), read("valid"), read("test")))
    predictor = gatit.load(trained_model(data, work, chosen, system))
    return with_intervals(predictor.rank(read("test")), predictor.labels.counts)


def with_intervals(ranking: Ranking, counts: np.ndarray) -> dict[str, list[float]]:
    """Each figure, and half the width of its 95% bootstrap interval over records."""
    width = max(RANKS, ranking.selected.any(0).nonzero()[0].max(initial=0) + 1)
    parts = (part[:, :width] for part in (ranking.labels, ranking.probabilities, ranking.selected))
    outcomes, rng = Outcomes(Ranking(*parts, ranking.truth), counts), np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(outcomes.records, size=outcomes.records), minlength=outcomes.records)
        for _ in range(RESAMPLES)
    )
    resampled = pd.DataFrame([outcomes.metrics(draw.astype(float)) for draw in draws])
    spread = (resampled.quantile(0.975) - resampled.quantile(0.025)) / 2
    return {name: [value, spread[name]] for name, value in outcomes.metrics().items()}


def table(work: Path, chosen: DataSet, page: str) -> str:
    former = page.partition(f"### {chosen.title}\n")[2].partition("###")[0].splitlines()
    lines = [
        f"### {chosen.title}",
        "",
        f"| System | {' | '.join(COLUMNS.values())} |",
        "|---" * (len(COLUMNS) + 1) + "|",
    ]
    missing = []
    for system, (title, _) in chosen.systems.items():
        if (file := work / f"{system}.json").exists():
            figures = json.loads(file.read_text())
            cells = ("{:.1f} ±{:.1f}".format(*100 * np.array(figures[name])) for name in COLUMNS)
            lines.append(f"| {title} | {' | '.join(cells)} |")
        elif kept := [line for line in former if line.startswith(f"| {title} |")]:
            lines += kept
        else:
            missing.append(title)
    return "\n".join(lines + (["", f"Not run: {'; '.join(missing)}."] if missing else []))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps models and results")
    parser.add_argument("--only", nargs="*", default=["*"], metavar="SET/SYSTEM", help="patterns such as 'codiesp/*'")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/accuracy.md")
    arguments = parser.parse_args()
    for name, chosen in SETS.items():
        (work := arguments.work / name).mkdir(parents=True, exist_ok=True)
        for system in chosen.systems:
            result = work / f"{system}.json"
            if not result.exists() and any(fnmatch(f"{name}/{system}", pattern) for pattern in arguments.only):
                print(f"== {name}/{system}", flush=True)
                result.write_text(json.dumps(run(arguments.data, work, chosen, system)))
    before, former, after = arguments.page.read_text().split(MARK)
    tables = "\n\n".join(table(arguments.work / name, chosen, former) for name, chosen in SETS.items())
    arguments.page.write_text(f"{before}{MARK}\n\n{tables}\n\n{MARK}{after}")


if __name__ == "__main__":
    with ray_session():  # one Ray for all the runs
        main()
