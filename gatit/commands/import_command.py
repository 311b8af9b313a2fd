"""`gatit import`: turn a publisher's files into records."""

import argparse
from pathlib import Path

_OPTION_OF_KIND = {
    "mimic3": None,
    "mimic4": "icd",
    "mimic4-ed": "icd",
    "nhamcs": None,
    "codiesp": "language",
    "folders": "encoding",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", choices=_OPTION_OF_KIND, help=", ".join(_OPTION_OF_KIND))
    parser.add_argument("source", metavar="SOURCE", help="the folder that holds the publisher's files")
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder to write the records to")
    parser.add_argument("--icd", choices=["9", "10"], help="mimic4, mimic4-ed: the ICD version to keep (10)")
    parser.add_argument("--language", choices=["en", "es"], help="codiesp: the language of the cases (en)")
    parser.add_argument("--encoding", help="folders: the encoding of the text files (UTF-8)")


def run(arguments: argparse.Namespace) -> None:
    import shlex

    from gatit.errors import GatitError
    from gatit.records.importers.catalogue import import_rows
    from gatit.records.importers.writing import write_parts

    options = {name: getattr(arguments, name) for name in ("icd", "language", "encoding") if getattr(arguments, name)}
    if stray := options.keys() - {_OPTION_OF_KIND[arguments.kind]}:
        raise GatitError(f"--{min(stray)} does not apply to {arguments.kind}.")
    counts = write_parts(import_rows(arguments.kind, Path(arguments.source).expanduser(), options), arguments.out)
    if not counts:
        raise GatitError(f"Found no labelled record of the kind '{arguments.kind}' in {arguments.source}.")
    for file, count in counts.items():
        print(f"{count:,} records in {file}")
    print(f"Next: gatit check {shlex.quote(arguments.out)}")
