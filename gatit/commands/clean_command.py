"""`gatit clean`: delete shards and other copies of records."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--storage", metavar="DIR", help="the shared storage, if it is not GATIT_STORAGE")


def run(arguments: argparse.Namespace) -> None:
    from gatit.storage.work import clean

    for folder, size in clean(arguments.storage).items():
        print(f"Deleted {folder} ({size / 1e6:,.1f} MB).")
    print("Models and MLflow's records are kept. Interrupted runs can no longer be resumed.")
