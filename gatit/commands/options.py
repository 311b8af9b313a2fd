"""The options that several commands share, and the settings that they amount to."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from gatit.errors import GatitError

if TYPE_CHECKING:
    from gatit.config import Settings

_SETTING_OF_OPTION = {
    "data": "records",
    "graph": "graph",
    "model": "model.kind",
    "encoder": "model.encoder",
    "epochs": "training.epochs",
    "workers": "cluster.workers",
    "seed": "seed",
    "name": "name",
    "out": "out",
}


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder, or a URI such as models:/gatit@champion")


def add_precision_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", choices=["auto", "bf16", "fp32"], help="in place of the model's own")


def add_set_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting")


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", metavar="DATA", help="a records file, or a folder with train.* and valid.*")
    parser.add_argument("--graph", help="a graph folder, or icd10cm")
    parser.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    add_set_option(parser)


def add_training_options(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("--model", help="gatit (the default), dkec, dkec-cnn or text")
    parser.add_argument("--encoder", metavar="NAME", help="a Hugging Face encoder, by name or folder")
    parser.add_argument("--epochs", type=int, metavar="N", help="most passes over the training records")
    parser.add_argument("--workers", type=int, metavar="N", help="training processes")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument("--name", help="the name to register the model under")
    parser.add_argument("--out", metavar="DIR", help="also write the model to this folder")
    parser.add_argument("--resume", metavar="RUN", help="continue an interrupted run")


def layered_settings(arguments: argparse.Namespace, named: dict[str, object]) -> Settings:
    """The config file, overridden by `--set`, overridden by the named options that were given."""
    from gatit.config import Settings, parse_assignments, parse_settings
    from gatit.storage.paths import read_text

    settings = parse_settings(read_text(arguments.config)) if arguments.config else Settings()
    given = {key: value for key, value in named.items() if value is not None}
    return settings.updated(parse_assignments(arguments.set) | given)


def settings_from(arguments: argparse.Namespace) -> Settings:
    named = {key: getattr(arguments, option, None) for option, key in _SETTING_OF_OPTION.items()}
    settings = layered_settings(arguments, named)
    if settings.records is None:
        raise GatitError("Name the records, as DATA or as `records` in the config file.")
    return settings
