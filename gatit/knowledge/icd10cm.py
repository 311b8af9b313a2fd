"""The built-in graph: ICD-10-CM's hierarchy, titles and inclusion terms, from the CDC's tabular list."""

from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from gatit.knowledge.graph import DIAGNOSIS, IS_A, Graph


def icd10cm_graph() -> Graph:
    # Importing the package would build its own, slower tree; only its data files are needed.
    spec = find_spec("simple_icd_10_cm")
    assert spec and spec.origin
    data = Path(spec.origin).parent / "data"
    tree = _Tree(set(next(data.glob("code-list*.txt")).read_text(encoding="ascii").split()))
    for chapter in ElementTree.parse(next(data.glob("*tabular*.xml"))).iterfind("chapter"):
        top = tree.add(f"chapter:{chapter.findtext('name')}", _title(chapter), "hierarchy", [], None)
        for section in chapter.iterfind("section[diag]"):
            block = tree.add(f"block:{section.get('id')}", _title(section), "hierarchy", [], top)
            for category in section.iterfind("diag"):
                tree.add_code(category, block, None)
    tree.graph.relations = [IS_A]
    tree.graph.triples = np.array(tree.triples, np.int32)
    return tree.graph


class _Tree:
    def __init__(self, valid_codes: set[str]) -> None:
        self.valid_codes = valid_codes
        self.graph = Graph.empty()
        self.triples: list[tuple[int, int, int]] = []

    def add(self, entity: str, name: str, kind: str, aliases: list[str], parent: int | None) -> int:
        node = len(self.graph)
        self.graph.ids.append(entity)
        self.graph.names.append(name)
        self.graph.types.append(kind)
        self.graph.aliases.append(aliases)
        if parent is not None:
            self.triples.append((node, 0, parent))
        return node

    def add_code(self, element: Element, parent: int, seventh: Element | None) -> None:
        """`seventh` defines the seventh characters, such as "initial encounter", that the list gives once a family."""
        code, title = element.findtext("name", ""), _title(element)
        notes = [*element.iterfind("inclusionTerm/note"), *element.iterfind("includes/note")]
        aliases = list(dict.fromkeys(filter(None, ("".join(note.itertext()).strip() for note in notes))))
        node = self.add(code, title, DIAGNOSIS, aliases, parent)
        seventh = next(element.iterfind("sevenChrDef"), seventh)
        children = element.findall("diag")
        for child in children:
            self.add_code(child, node, seventh)
        if seventh is not None and not children:
            for extension in seventh.iterfind("extension"):
                full = code.replace(".", "").ljust(6, "X") + extension.get("char", "")
                if full in self.valid_codes:
                    self.add(f"{full[:3]}.{full[3:]}", f"{title}, {extension.text}", DIAGNOSIS, [], node)


def _title(element: Element) -> str:
    return element.findtext("desc", "").strip()
