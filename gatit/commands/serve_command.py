"""gatit serve"""

import argparse

from gatit.commands.options import add_set_option, layered_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", metavar="MODEL", help="a model folder or URI (default: models:/gatit@champion)"
    )
    parser.add_argument("--port", type=int, metavar="N", help="the port to listen on (default: 8000)")
    parser.add_argument("--host", help="the address to listen on; any but loopback needs GATIT_API_KEY")
    parser.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    add_set_option(parser)
    parser.add_argument("--detach", action="store_true", help="leave the service on the Ray cluster and return")


def run(arguments: argparse.Namespace) -> None:
    named = {f"serve.{name}": getattr(arguments, name) for name in ("model", "port", "host")}
    settings = layered_settings(arguments, named)

    from gatit.serving.service import run_service

    run_service(settings.serve, arguments.detach)
