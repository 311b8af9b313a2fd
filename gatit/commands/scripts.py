"""What the scripts for `ray submit` share. It uploads the one script and nothing else, so they cannot hold this."""

import argparse
import os
import sys
from collections.abc import Callable

from gatit.commands.options import add_training_options, settings_from
from gatit.errors import GatitError
from gatit.storage import paths


def run_script(
    add_arguments: Callable[[argparse.ArgumentParser], None], run: Callable[[argparse.Namespace], None]
) -> None:
    """Run a training command. Given no records, it takes everything from the user's standing files."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    add_arguments(parser)
    arguments = parser.parse_args()
    try:
        if not (arguments.data or arguments.config or arguments.resume):
            arguments.config = standing_file("GATIT_CONFIG", "pipelines/configs/train.yaml")
            if "space" in arguments and not arguments.space:
                arguments.space = standing_file("GATIT_SEARCH_SPACE", "tune/search_space.yaml")
        run(arguments)
    except GatitError as error:
        sys.exit(f"gatit: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def run_preprocessing() -> None:
    run_script(add_training_options, _preprocess)


def _preprocess(arguments: argparse.Namespace) -> None:
    from gatit.cluster.embedded import ray_session
    from gatit.cluster.inputs import open_inputs
    from gatit.cluster.preprocessing import preprocess
    from gatit.cluster.resources import check_shared_storage, possible_nodes

    inputs = open_inputs(settings_from(arguments))
    with ray_session():
        check_shared_storage(inputs.settings.cluster, possible_nodes())
        shards = preprocess(inputs, inputs.settings)
    print(f"{len(shards.train)} training and {len(shards.valid)} validation shards are ready.")


def standing_file(variable: str, in_checkout: str) -> str:
    """Says which file counts and how old it is, so that an edit to another copy does not go unnoticed."""
    file = os.environ.get(variable) or in_checkout
    try:
        lines = paths.read_text(file).splitlines()
    except GatitError as error:
        sys.exit(f"gatit: {error} Put your {in_checkout} there, or name its place in {variable}.")
    filesystem, location = paths.resolve(file)
    print(f"Using {file}, last changed {filesystem.get_file_info(location).mtime:%Y-%m-%d %H:%M} UTC:")
    print(*(f"  {line}" for line in lines if line.partition("#")[0].strip()), sep="\n", flush=True)
    return file
