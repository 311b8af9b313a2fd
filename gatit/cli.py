"""The `gatit` command. Only the chosen command's module is imported, so that help is instant."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from gatit.errors import GatitError

COMMANDS = {
    "demo": "train on a synthetic cohort and show a few diagnoses",
    "check": "show what training would see in your records",
    "train": "train a model and register it",
    "tune": "search settings and register the best model",
    "evaluate": "score a model on labelled records and write a report",
    "predict": "rank diagnoses for a file of records",
    "serve": "answer diagnoses over HTTP",
    "promote": "move @champion to a model version, or roll back",
    "clean": "delete shards and other copies of records",
    "import": "turn a publisher's files into records",
    "graph": "build a knowledge graph from reference pages",
}


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(
        prog="gatit",
        description="Ranked, calibrated diagnoses from patient records and a medical knowledge graph.",
        epilog="Decision support for research; not a medical device.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = importlib.import_module(f"gatit.commands.{name}_command")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except GatitError as error:
        sys.exit(f"gatit: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
