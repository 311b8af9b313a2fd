"""How a user's files become records."""

import codecs
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from gatit.settings.section import Section


def _listed(names: Any) -> Any:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


def _known_encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError("there is no such encoding") from None
    return name


Columns = Annotated[list[str], BeforeValidator(_listed)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]


class DataSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    encoding: Encoding | None = None
    """Encoding of records files that are not UTF-8, such as `cp1252`, `gb18030` or `utf-16`."""
    graph_encoding: Encoding | None = None
    """Encoding of graph files that are not UTF-8."""
    sheet: str | None = None
    """The sheet to read, where several in a workbook hold records."""
    text: Columns = Field([])
    """Columns that hold the note. Several are joined, each under its name as a heading."""
    chief_complaint: str | None = None
    """The column that holds the chief complaint."""
    labels: Columns = Field([])
    """Columns that hold the diagnoses."""
    label_separator: str | None = None
    """What stands between the labels in a cell; `""` for nothing. By default `;`, `|`, and commas between codes."""
    labels_table: str | None = None
    """A second file that holds the labels, joined to the records by id."""
    labels_table_id: str | None = None
    """The id column of `labels_table`, where its name differs from the records'."""
    id: str | None = None
    """The column that identifies a record. Without one, records are numbered from 1."""
    patient_id: str | None = None
    """The column that identifies a patient, whose records all stay in one part of the split."""
    numbers: Columns = Field([])
    """Columns to use as measurements, besides age and the vital signs."""
    rename: dict[str, str] = Field({})
    """Columns to read under another name, such as `{T1: temperature_c}`."""
    ignore: Columns = Field([])
    """Columns to leave out, although their names are known."""
    decimal_comma: bool | None = None
    """Whether `1,234` is a fraction. By default the file's other numbers decide."""
    valid_share: float = Field(0.1, gt=0, lt=1)
    """Share of the records set aside for validation, when there is no such file."""
    test_share: float = Field(0.1, ge=0, lt=1)
    """Share of the records set aside for testing, when DATA is one file."""
    split_seed: int = 0
    """Seed of the split. It is apart from `seed`, so that models with different seeds can be compared."""
    split_date: str | None = None
    """A column of dates: train on the earliest records and test on the latest, in place of a stratified split."""
    date_format: str | None = None
    """How `split_date` is written, where that is ambiguous, such as `DD/MM/YYYY`."""

    @model_validator(mode="after")
    def _leaves_training_records(self) -> Self:
        if self.valid_share + self.test_share >= 1:
            raise ValueError("valid_share and test_share leave nothing to train on")
        return self

    def for_new_files(self) -> Self:
        """Without what was true of the training files alone: their encoding would garble a UTF-8 file in silence."""
        of_one_file = ("encoding", "sheet", "decimal_comma", "labels_table", "labels_table_id")
        return self.model_copy(update=dict.fromkeys(of_one_file))
