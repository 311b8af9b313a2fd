"""Wikipedia's articles on a list of diagnoses, through the MediaWiki API.

As its etiquette asks, requests go one at a time, name their sender, set `maxlag`, heed `Retry-After` and are cached.
"""

import re
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import httpx
from tqdm import tqdm

from gatit.errors import GatitError
from gatit.knowledge.building.cache import cached
from gatit.knowledge.building.pages import MAX_PAGE, Page, table_rows
from gatit.knowledge.building.web import TryAgain, checked_url, request
from gatit.knowledge.graph import Graph
from gatit.records.cells import as_name, as_names

_QUERY = {
    "action": "query",
    "format": "json",
    "formatversion": "2",
    "maxlag": "5",
    "redirects": "1",
    "prop": "extracts|pageprops",
    "ppprop": "disambiguation",
    "explaintext": "1",
    "exsectionformat": "wiki",
}
_MOST_CONTINUATIONS = 20
_QUALIFIERS = re.compile(r" ?\([^()]*\)|,.*| NOS$")


def read_diagnoses(path: str, graph: Graph, encoding: str | None = None) -> dict[str, str]:
    """Names by id, from a table of `id` and `name` or the `labels` of a records file. The graph names bare codes."""
    diagnoses: dict[str, str] = {}
    for number, cells in table_rows(path, encoding):
        if "labels" in cells:
            try:
                named = dict.fromkeys(as_names(cells["labels"]), "")
            except ValueError as error:
                raise GatitError(f"{path}, row {number}: 'labels' must hold names, not {error}.") from None
        elif {"id", "name", "source", "text"}.issuperset(cells) and ("name" in cells or "text" not in cells):
            name = as_name(cells.get("name"))
            named = {as_name(cells.get("id")) or name: name}
        else:  # another table's `name` may be a patient's
            raise GatitError(f"{path} must have a 'labels' column, or only the columns 'id' and 'name'.")
        for label, name in named.items():
            if label and label not in diagnoses:
                node = graph.find(label)
                diagnoses[label] = name or (label if node is None else graph.names[node])
    if not diagnoses:
        raise GatitError(f"{path} names no diagnosis.")
    return diagnoses


def fetch_pages(diagnoses: dict[str, str], api: str, contact: str) -> Iterator[Page]:
    """A page for each diagnosis, with no text where there is no article or only a list of meanings."""
    url = checked_url(api)
    if not (contact.isascii() and contact.isprintable()):
        raise GatitError("--contact must be an e-mail or web address in plain ASCII.")
    agent = f"gatit/{version('gatit')} ({contact}) httpx/{httpx.__version__}"
    with httpx.Client(headers={"User-Agent": agent}, timeout=60, follow_redirects=True) as client:
        for label, name in tqdm(diagnoses.items(), "Wikipedia", unit="page", disable=None):
            titles = dict.fromkeys([name, short := _QUALIFIERS.sub("", name), short.capitalize()])
            texts = (cached([api, title], partial(_article, client, url, title)) for title in titles)
            yield Page(label, name, "Wikipedia", next(filter(None, texts), "")[:MAX_PAGE])


def _article(client: httpx.Client, url: httpx.URL, title: str) -> str:
    if not title or re.search(r"[|#<>\[\]{}\x1f]", title):  # no title has these, and `|` would ask for two
        return ""
    page: dict[str, Any] = {}
    continuation: dict[str, str] = {}
    for _ in range(_MOST_CONTINUATIONS):
        part, continuation = request(client, "GET", url, _reply, params=_QUERY | {"titles": title} | continuation)
        page |= part
        if not continuation:
            return "" if "disambiguation" in page.get("pageprops", {}) else page.get("extract", "")
    raise GatitError(f"{url.host} never finished its answer about '{title}'.")


def _reply(reply: Any) -> tuple[dict[str, Any], dict[str, str]]:
    if error := reply.get("error"):
        if error["code"] in ("maxlag", "ratelimited", "readonly") or error["code"].startswith("internal_api_error"):
            raise TryAgain(error["code"])
        raise GatitError(f"The MediaWiki API refused the request ({error['code']}).")
    return dict(reply["query"].get("pages", [{}])[0]), dict(reply.get("continue", {}))
