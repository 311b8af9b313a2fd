"""`gatit tune`: search settings and register the best model."""

import argparse

from gatit.commands.options import add_training_options
from gatit.commands.train_command import run_settings

_TRIALS = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser)
    parser.add_argument("--trials", type=int, metavar="N", help=f"settings to try (default: {_TRIALS})")
    parser.add_argument("--space", metavar="FILE", help="a YAML search space (default: ω1, ω2, dropout, GAT depth)")


def run(arguments: argparse.Namespace) -> None:
    from gatit.cluster.inputs import open_inputs
    from gatit.cluster.search_space import check_space, default_space, read_space
    from gatit.errors import GatitError
    from gatit.storage.run_folders import find_run, read_run

    settings = run_settings(arguments)
    stored = read_run(find_run(arguments.resume, settings.cluster.storage)) if arguments.resume else {}
    space = read_space(arguments.space) if arguments.space else stored.get("search_space", default_space(settings))
    trials = stored.get("number_of_trials", _TRIALS) if arguments.trials is None else arguments.trials
    if not 1 <= trials <= 1000:
        raise GatitError("--trials must be from 1 to 1000.")
    check_space(space, settings)
    inputs = open_inputs(settings)

    from gatit.cluster.sweep import sweep

    sweep(inputs, space, trials, arguments.resume)
