"""docs/settings.md is the settings tree's own documentation. `python -m tests.test_docs` rewrites its table."""

import json
import re
from pathlib import Path

import pytest

from gatit.config import Settings
from gatit.settings.section import Section

ROOT = Path(__file__).parents[1]
PAGE, HEADER = ROOT / "docs/settings.md", "| Setting | Default | Meaning |\n|---|---|---|\n"


def rows(section, prefix=""):
    defaults = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        if isinstance(value := getattr(section, name), Section):
            yield from rows(value, f"{prefix}{name}.")
        else:
            default = "" if value is None else f"`{json.dumps(defaults[name], ensure_ascii=False)}`"
            cells = f"`{prefix}{name}`", default, " ".join(field.description.split())
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def current_page():
    return PAGE.read_text().split(HEADER)[0] + HEADER + "".join(rows(Settings()))


def test_the_settings_page_is_current():
    assert PAGE.read_text() == current_page()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


if __name__ == "__main__":
    PAGE.write_text(current_page())
