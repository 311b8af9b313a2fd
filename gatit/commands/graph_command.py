"""`gatit graph build`: a knowledge graph from reference pages."""

import argparse

from gatit.commands.options import add_set_option
from gatit.errors import GatitError

WIKIPEDIA_API = "https://en.wikipedia.org/w/api.php"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    build = actions.add_parser("build", help="extract symptoms and treatments, offline unless --endpoint is given")
    build.add_argument("pages", metavar="PAGES", help="a table of id, name, source and text, or a folder of pages")
    build.add_argument("--out", required=True, metavar="DIR", help="the graph folder to write")
    build.add_argument("--graph", help="a graph folder to extend, or icd10cm")
    build.add_argument("--vocabulary", metavar="PATH", help="an entities table, or a folder with UMLS's MRCONSO.RRF")
    add_set_option(build)
    model = build.add_argument_group("extraction by a language model (its key is read from GATIT_ENDPOINT_KEY)")
    model.add_argument("--endpoint", metavar="URL", help="an OpenAI-compatible API, such as http://localhost:8080/v1")
    model.add_argument("--model", help="the endpoint's name for the model")
    model.add_argument("--concurrency", type=int, default=4, metavar="N", help="requests at a time (default 4)")
    model.add_argument("--timeout", type=int, default=120, metavar="SECONDS", help="wait for a reply (default 120)")
    wiki = build.add_argument_group("pages from Wikipedia")
    wiki.add_argument("--wikipedia", action="store_true", help="PAGES lists diagnoses (id and name, or labels)")
    wiki.add_argument("--contact", metavar="ADDRESS", help="your e-mail or web address, which Wikipedia asks for")
    wiki.add_argument("--wikipedia-api", default=WIKIPEDIA_API, metavar="URL", help="another language or wiki")


def run(arguments: argparse.Namespace) -> None:
    from gatit.config import Settings, parse_assignments
    from gatit.knowledge.building.assembly import build_graph, check_output
    from gatit.knowledge.building.concepts import check_vocabulary
    from gatit.knowledge.building.endpoint import EndpointExtractor
    from gatit.knowledge.building.pages import read_pages
    from gatit.knowledge.building.rules import extract_offline
    from gatit.knowledge.building.wikipedia import fetch_pages, read_diagnoses
    from gatit.knowledge.loading import load_graph

    if bool(arguments.endpoint) != bool(arguments.model):
        raise GatitError("--endpoint and --model go together.")
    if not 1 <= arguments.concurrency <= 64 or arguments.timeout < 1:
        raise GatitError("--concurrency must be from 1 to 64, and --timeout at least 1.")
    if arguments.wikipedia and not arguments.contact:
        raise GatitError("Wikipedia asks who is calling: give your e-mail or web address with --contact.")
    encoding = Settings().updated(parse_assignments(arguments.set)).data.graph_encoding
    endpoint = None
    if arguments.endpoint:
        endpoint = EndpointExtractor(arguments.endpoint, arguments.model, arguments.concurrency, arguments.timeout)
    check_output(arguments.out)
    if arguments.vocabulary:
        check_vocabulary(arguments.vocabulary, encoding)
    base = load_graph(arguments.graph, encoding)
    if arguments.wikipedia:
        diagnoses = read_diagnoses(arguments.pages, base, encoding)
        pages = list(fetch_pages(diagnoses, arguments.wikipedia_api, arguments.contact))
    else:
        pages = read_pages(arguments.pages, encoding)

    built = build_graph(pages, endpoint or extract_offline, base, arguments.vocabulary, encoding)
    built.write(arguments.out)
    print(built.summary())
    if endpoint and endpoint.unread:
        partly_read = "; ".join(sorted(set(endpoint.unread)))
        print(f"Passages with no usable reply ({len(endpoint.unread):,}) are in the pages: {partly_read}")
    print(f"Train with it: gatit train DATA --graph {arguments.out}")
