import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"
LINKS = re.findall(r"\[`(\w+)`\]\((\S+\.py)\)", (DOCS / "papers.md").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("name", "path"), LINKS)
def test_each_formula_is_where_the_page_says(name, path):
    assert re.search(rf"(def|class) {name}\b", (DOCS / path).read_text(encoding="utf-8"))
