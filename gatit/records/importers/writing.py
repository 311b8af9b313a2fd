"""Writing imported rows as a folder that `gatit train` reads."""

from collections import Counter, defaultdict
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gatit.errors import GatitError
from gatit.records.files import find_table
from gatit.records.importers.source import UNSPLIT, Imported
from gatit.storage.paths import is_folder, join, replacing

_TYPES = dict.fromkeys(("id", "patient_id", "chief_complaint", "text"), pa.string()) | {"labels": pa.list_(pa.string())}
_BATCH = 2000


def write_parts(rows: Imported, out: str) -> Counter[str]:
    """Rows written to each file. No file appears unless all rows were read, and none is overwritten."""
    for stem in (UNSPLIT, "train", "valid", "test"):
        if is_folder(out) and (existing := find_table(out, stem)):
            raise GatitError(f"{existing} is already there; give --out a new folder.")
    counts = Counter[str]()
    writers: dict[str, pq.ParquetWriter] = {}
    waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def flush(file: str) -> None:
        writers[file].write_table(pa.Table.from_pylist(waiting.pop(file), writers[file].schema))

    with ExitStack() as stack:
        for part, row in rows:
            file = join(out, f"{part}.parquet")
            if file not in writers:
                draft = stack.enter_context(replacing(file))
                draft.chmod(0o600)
                schema = pa.schema({column: _TYPES.get(column, pa.float64()) for column in row})
                writers[file] = stack.enter_context(pq.ParquetWriter(draft, schema, compression="zstd"))
            waiting[file].append(row)
            counts[file] += 1
            if len(waiting[file]) == _BATCH:
                flush(file)
        for file in list(waiting):
            flush(file)
    return counts
