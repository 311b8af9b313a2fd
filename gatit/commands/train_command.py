"""`gatit train`: train a model and register it."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from gatit.commands.options import add_training_options, settings_from

if TYPE_CHECKING:
    from gatit.config import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from gatit.cluster.inputs import open_inputs

    inputs = open_inputs(run_settings(arguments))

    from gatit.cluster.training import train

    train(inputs, arguments.resume)


def run_settings(arguments: argparse.Namespace) -> Settings:
    """A resumed run's own settings stand in for the config file, so that `--resume RUN` alone is enough."""
    from gatit.config import parse_assignments
    from gatit.storage import paths
    from gatit.storage.models import check_vacant
    from gatit.storage.run_folders import SETTINGS_FILE, find_run

    if arguments.resume and not arguments.config:
        folder = find_run(arguments.resume, parse_assignments(arguments.set).get("cluster.storage"))
        arguments.config = paths.join(folder, SETTINGS_FILE)
    settings = settings_from(arguments)
    if arguments.resume:
        find_run(arguments.resume, settings.cluster.storage)
    elif settings.out:  # a resumed run may have written it itself
        check_vacant(settings.out)
    return settings
