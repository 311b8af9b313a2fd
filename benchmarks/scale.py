"""Wall time and driver memory of preprocessing and batch prediction, on a data set and on ten copies of it.

    python benchmarks/scale.py FOLDER --graph GRAPH

FOLDER holds train.parquet and valid.parquet. Each step is a fresh process with its own embedded Ray. The graph's
vectors are cached beforehand, so that a cost which does not grow with the records does not flatter the ratio.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
PIPELINES = Path(__file__).resolve().parents[1] / "pipelines"
RECORDS_FOR_THE_MODEL = 5000


def write_copies(train: pa.Table, valid: pa.Table, copies: int, folder: Path) -> Path:
    """Each copy has its own ids and patients."""
    folder.mkdir()
    pq.write_table(valid, folder / "valid.parquet")
    names = [name for name in ("id", "patient_id") if name in train.column_names]
    parts = []
    for copy in range(copies):
        part = train.drop_columns(names)
        for name in names:
            part = part.append_column(name, pa.array(f"{copy}-{value}" for value in train[name].to_pylist()))
        parts.append(part)
    pq.write_table(pa.concat_tables(parts), folder / "train.parquet", row_group_size=50_000)
    return folder


def measure(script: str, *arguments: object) -> tuple[float, float]:
    """Seconds, and the driver's highest resident megabytes."""
    started, highest = time.perf_counter(), 0
    driver = subprocess.Popen([sys.executable, PIPELINES / script, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        highest = max(highest, psutil.Process(driver.pid).memory_info().rss)
        time.sleep(0.05)
    if driver.returncode:
        sys.exit(f"{script} failed.")
    return time.perf_counter() - started, highest / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--graph", default="icd10cm")
    parser.add_argument("--records", type=int, help="use only the first so many training records")
    arguments = parser.parse_args()
    train, valid = (pq.read_table(arguments.folder / f"{part}.parquet") for part in ("train", "valid"))
    train, valid = train[: arguments.records], valid[: arguments.records]
    options = ["--graph", arguments.graph, "--encoder", ENCODER]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["GATIT_HOME"] = str(scratch / "home")
        few = write_copies(train[:RECORDS_FOR_THE_MODEL], valid[:500], 1, scratch / "few")
        measure("train.py", few, *options, "--epochs", 1, "--out", scratch / "model")
        sets = [write_copies(train, valid, copies, scratch / str(copies)) for copies in (1, 10)]
        print("| Step | Records | Seconds | Driver MB |\n|---|---|---|---|")
        steps = {
            "preprocess": lambda data: [data, *options],
            "predict": lambda data: [scratch / "model", data / "train.parquet", "--out", scratch / "results.parquet"],
        }
        for step, arguments_for in steps.items():
            once, tenfold = (measure(f"{step}.py", *arguments_for(data)) for data in sets)
            print(f"| {step} | {len(train):,} | {once[0]:.0f} | {once[1]:.0f} |")
            print(f"| {step} | {10 * len(train):,} | {tenfold[0]:.0f} | {tenfold[1]:.0f} |")
            print(f"| ratio | 10 | {tenfold[0] / once[0]:.1f} | {tenfold[1] / once[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
