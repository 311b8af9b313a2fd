"""Records as an Arrow table, the form in which they travel between processes."""

from collections.abc import Iterable

import pyarrow as pa

from gatit.records.record import Record

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.large_string(),
        "chief_complaint": pa.large_string(),
        "numbers": pa.map_(pa.string(), pa.float64()),
        "labels": pa.list_(pa.string()),
        "patient_id": pa.string(),
        "extra": pa.map_(pa.string(), pa.string()),
        "warnings": pa.list_(pa.string()),
    }
)


def to_table(records: Iterable[Record]) -> pa.Table:
    records = list(records)
    return pa.table({name: [getattr(record, name) for record in records] for name in SCHEMA.names}, schema=SCHEMA)


def from_table(table: pa.Table) -> list[Record]:
    return [Record(**row) for row in table.select(SCHEMA.names).to_pylist(maps_as_pydicts="strict")]
