"""What training would see in a user's records. The report goes to logs, so it holds counts and no patient text."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from gatit.config import Settings
from gatit.features.labels import Labels, collect_labels
from gatit.knowledge.graph import Graph, fold
from gatit.knowledge.linking import Linker
from gatit.records.dataset import Dataset
from gatit.records.duplicates import copy_keys
from gatit.records.notes import prepare_note
from gatit.records.record import Note

# A label is named only when it is short and several records share it, since the column may hold free text.
_NAMED_RECORDS = 5
_NAMED_CHARACTERS = 60
_TAIL_RECORDS = 10


def check_data(settings: Settings, dataset: Dataset, graph: Graph) -> str:
    training = dataset.outlines["train"]
    seen = Counter(label for outline in training for label in outline.labels)
    labels = collect_labels(graph, seen, all(len(outline.labels) == 1 for outline in training), unseen=False)
    notes = [prepare_note(record, settings.notes, dataset.measurements) for record in dataset.sample]
    sections = [
        [dataset.summary()],
        _labels(dataset, labels),
        _notes(settings, dataset, labels, notes),
        _measurements(dataset, notes),
        _graph(graph, labels, notes),
        _overlap(dataset),
    ]
    return "\n".join(line for section in sections for line in section)


def _labels(dataset: Dataset, labels: Labels) -> Iterator[str]:
    counts = labels.counts
    each = "one a record" if labels.single_label else f"{counts.sum() / len(dataset.outlines['train']):.1f} a record"
    yield f"Labels: {len(labels):,} in training, {each}"
    if common := _named(labels, range(len(labels))):
        yield f"  most common: {common}"
    tail, singletons = np.sum(counts <= _TAIL_RECORDS), np.sum(counts == 1)
    yield f"  tail: {tail:,} have {_TAIL_RECORDS} records or fewer, {singletons:,} have one"
    for part in dataset.parts[1:]:
        given = {label for outline in dataset.outlines[part] for label in outline.labels}
        if unseen := sum(labels.index(label) is None for label in given):
            yield f"  {unseen:,} of the {len(given):,} in {part} are not in training"
    alone = {fold(label) for label in labels.spellings}
    for mark in ",，、+/":
        pieces = [{fold(piece) for piece in label.split(mark)} for label in labels.spellings if mark in label]
        if lists := sum(found <= alone for found in pieces):
            yield f"  {lists:,} look like lists of other labels; if so, add --set data.label_separator={mark}"


def _notes(settings: Settings, dataset: Dataset, labels: Labels, notes: list[Note]) -> Iterator[str]:
    lengths = [outline.characters for outline in dataset.outlines["train"]]
    median, high, longest = np.percentile(lengths, [50, 95, 100])
    yield f"Notes: median {median:,.0f} characters, 95th percentile {high:,.0f}, longest {longest:,.0f}"
    if len(notes) < len(lengths):
        yield f"  shares of notes, here and below, are from a sample of {len(notes):,}"
    pairs = list(zip(dataset.sample, notes, strict=True))
    yield f"  {_share([bool(note.chief_complaint.strip()) for note in notes])} have a chief complaint"
    yield f"  {_share([record.text != note.text for record, note in pairs])} have a section that is left out"
    spelt_out = []
    for record, note in pairs:
        text = fold(f"{note.chief_complaint}\n{note.text}")
        names = [(label, labels.names[at]) for label in record.labels if (at := labels.index(label)) is not None]
        spelt_out.append(any(_states(text, fold(name)) for spellings in names for name in spellings))
    advice = ", which a model can copy" if any(spelt_out) and settings.notes.task == "diagnosis" else ""
    yield f"  {_share(spelt_out)} still spell out one of their labels{advice}"


def _measurements(dataset: Dataset, notes: list[Note]) -> Iterator[str]:
    yield "Measurements:" + ("" if dataset.measurements else " none")
    for name in dataset.measurements:
        if name in dataset.stated:
            line = f"  {name}: stated in {_share([name in note.numbers for note in notes])} of notes"
        else:
            line = f"  {name}: {1 - dataset.number_counts[name] / len(dataset.outlines['train']):.0%} missing"
        implausible = dataset.implausible[name]
        yield line + (f", {implausible:,} implausible and treated as missing" if implausible else "")
    for warning, count in dataset.unreadable.most_common(20):
        yield f"  {count:,} times: {warning}"


def _graph(graph: Graph, labels: Labels, notes: list[Note]) -> Iterator[str]:
    if not len(graph):
        yield "Graph: none given, so the labels' own names stand in"
    else:
        yield f"Graph: {len(graph):,} entities, {len(graph.triples):,} triples"
        without = np.flatnonzero(labels.nodes >= len(graph)).tolist()
        yield f"  {len(labels) - len(without):,} of {len(labels):,} labels have a node"
        if without:
            named = _named(labels, without)
            yield f"  {len(without):,} have none and train from text alone" + (f", such as {named}" if named else "")
    linker = Linker(labels.graph)
    findings = [len(linker.read(f"{note.chief_complaint}\n{note.text}").findings) for note in notes]
    yield f"  {_share([count > 0 for count in findings])} of notes mention an entity"


def _overlap(dataset: Dataset) -> Iterator[str]:
    homes = [part for part in dataset.parts for _ in dataset.outlines[part]]
    outlines = [outline for part in dataset.parts for outline in dataset.outlines[part]]
    keys: dict[str, Sequence[object]] = {"repeat a training record": copy_keys(outlines)}
    yield "Held-out records:"
    if any(outline.patient_id for outline in outlines):
        keys["are of a patient in training"] = [outline.patient_id for outline in outlines]
    else:
        yield "  no column names the patient; if one can have several records, add --set data.patient_id=COLUMN"
    for meaning, of_record in keys.items():
        trained = {key for key, home in zip(of_record, homes, strict=True) if home == "train"} - {None}
        shared = Counter(home for key, home in zip(of_record, homes, strict=True) if key in trained)
        yield f"  {' and '.join(f'{shared[part]:,} in {part}' for part in dataset.parts[1:])} {meaning}"


def _named(labels: Labels, indexes: Sequence[int]) -> str:
    found = [(labels.spellings[at], labels.counts[at]) for at in indexes]
    safe = [f"{label} ({n:,})" for label, n in found if n >= _NAMED_RECORDS and len(label) <= _NAMED_CHARACTERS]
    return ", ".join(filter(str.isprintable, safe[:5]))


def _states(text: str, name: str) -> bool:
    """Whether `name` is in `text`, other than inside a longer word. Chinese has no edges to its words."""
    start = text.find(name)
    while start >= 0:
        edges = text[max(start - 1, 0) : start] + text[start + len(name) : start + len(name) + 1]
        if not name.isascii() or not any(edge.isascii() and edge.isalnum() for edge in edges):
            return True
        start = text.find(name, start + 1)
    return False


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / max(len(flags), 1):.0%}"
