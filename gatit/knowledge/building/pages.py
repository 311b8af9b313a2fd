"""Reference pages, from a table or from a folder of text, Markdown and HTML."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import PurePosixPath
from typing import NamedTuple

from gatit.errors import GatitError
from gatit.records.cells import as_name, as_text, column_key
from gatit.records.tables import read_rows
from gatit.storage.paths import is_folder, join, read_bytes, stamps

MAX_PAGE = 2_000_000
"""Characters in a page, or bytes in its file."""
_COLUMNS = ("id", "name", "source", "text")
_PATIENT_COLUMNS = {"labels", "label", "patientid", "chiefcomplaint", "subjectid", "hadmid", "mrn"}
_HTML = (".html", ".htm")
_TEXT = (".txt", ".md", ".markdown")
_TITLE = re.compile(r"\s*# +(.+)")


class Page(NamedTuple):
    id: str
    """The diagnosis that the page is about, as labels spell it."""
    name: str
    source: str
    text: str


def read_pages(path: str, encoding: str | None = None) -> list[Page]:
    pages = list(_folder_pages(path, encoding) if is_folder(path) else _table_pages(path, encoding))
    if not pages:
        raise GatitError(f"{path} has no pages: give a table of {', '.join(_COLUMNS)}, or .txt, .md and .html files.")
    return pages


def table_rows(path: str, encoding: str | None) -> Iterator[tuple[int, dict[str, object]]]:
    rows = read_rows(path, expected=(*_COLUMNS, "labels"), encoding=encoding, encoding_setting="data.graph_encoding")
    return ((number, {column_key(column): cell for column, cell in cells.items()}) for number, cells in rows)


def _table_pages(path: str, encoding: str | None) -> Iterator[Page]:
    for number, cells in table_rows(path, encoding):
        if not _PATIENT_COLUMNS.isdisjoint(cells):
            raise GatitError(f"{path} looks like patient records; a graph is built from reference pages only.")
        name, text = as_name(cells.get("name")), as_text(cells.get("text"))
        if "text" not in cells or not name:
            raise GatitError(f"{path}, row {number}: a page needs a 'name' and a 'text'.")
        if len(text) > MAX_PAGE:
            raise GatitError(f"{path}, row {number}: the page has more than {MAX_PAGE:,} characters.")
        yield Page(as_name(cells.get("id")) or name, name, as_name(cells.get("source")) or "pages", text)


def _folder_pages(folder: str, encoding: str | None) -> Iterator[Page]:
    """A file's name is its id, its subfolder its source, and its top heading its name."""
    for relative, size, _ in stamps(folder):
        file, path = PurePosixPath(relative), join(folder, relative)
        if file.suffix.lower() not in (*_HTML, *_TEXT) or any(part.startswith(".") for part in file.parts):
            continue
        if size > MAX_PAGE:
            raise GatitError(f"{path} has more than {MAX_PAGE:,} bytes.")
        try:
            text = read_bytes(path).decode(encoding or "utf-8-sig")
        except (UnicodeError, LookupError):
            raise GatitError(
                f"{path} is not {encoding or 'UTF-8'} text; name its encoding with --set data.graph_encoding=NAME."
            ) from None
        if file.suffix.lower() in _HTML:
            text = html_to_text(text)
        title = _TITLE.match(text)
        name = as_name(title[1] if title else file.stem.replace("_", " "))
        yield Page(as_name(file.stem), name, str(file.parent) if file.parent.name else "pages", text)


def html_to_text(html: str) -> str:
    """The words of a page without its menus and scripts, with headings and lists marked as in Markdown."""
    parser = _HtmlText()
    parser.feed(html)
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).split("\n"))
    return "\n".join(line for line in lines if line.strip("#- "))


class _HtmlText(HTMLParser):
    HIDDEN = frozenset(["script", "style", "title", "nav", "footer", "aside", "noscript", "template", "svg", "button"])
    BLOCKS = frozenset(["p", "div", "br", "ul", "ol", "tr", "td", "th", "dt", "dd", "section", "article", "table"])

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.hidden = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.hidden += tag in self.HIDDEN
        if re.fullmatch("h[1-6]|li", tag):
            self.pieces.append("\n- " if tag == "li" else f"\n{'#' * int(tag[1])} ")
        elif tag in self.BLOCKS and self.pieces[-1:] != ["\n- "]:
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self.hidden = max(0, self.hidden - (tag in self.HIDDEN))
        if tag in self.BLOCKS or re.fullmatch("h[1-6]|li", tag):
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self.hidden and (data.strip() or self.pieces[-1:] != ["\n- "]):
            self.pieces.append(data.replace("\n", " "))
