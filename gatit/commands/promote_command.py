"""`gatit promote`: move @champion to a model version, or roll back."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a registered version, such as models:/gatit/3")


def run(arguments: argparse.Namespace) -> None:
    from gatit.storage.registry import promote

    print(promote(arguments.model))
