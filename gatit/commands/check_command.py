"""`gatit check`: show what training would see."""

import argparse

from gatit.commands.options import add_data_options, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from gatit.checking import check_data
    from gatit.knowledge.loading import load_graph
    from gatit.records.dataset import open_dataset

    settings = settings_from(arguments)
    graph = load_graph(settings.graph, settings.data.graph_encoding)
    print(check_data(settings, open_dataset(settings), graph))
