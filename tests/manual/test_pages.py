"""The manual's code runs, its links lead somewhere, and its reference is current."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
import reference
from support.api import PUBLIC
from support.pages import CODE, INTEGRATIONS, PAGES, run_page


# shap calls functions that matplotlib will deprecate.
@pytest.mark.filterwarnings(
    "ignore::PendingDeprecationWarning", "ignore:To predict with this model"
)
@pytest.mark.parametrize("page", [page for page in CODE if page not in INTEGRATIONS])
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "__main__" in CODE[page]:  # it starts processes
        Path("page.py").write_text(CODE[page])
        subprocess.run([sys.executable, "page.py"], check=True, timeout=300)
    else:
        run_page(page)


def test_links_lead_to_files_and_headings():
    links = [
        (page, link) for page, text in PAGES.items() for link in re.findall(r"]\((.+?)\)", text)
    ]
    assert len(links) > 30
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), f"{page.name}: {link}"
        if anchor:
            headings = re.findall(r"^#+ (.+)", PAGES[target], re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in anchors, f"{page.name}: {link}"


def test_the_reference_has_every_name_and_default():
    text = reference.PAGE.read_text()
    assert text == reference.render(), "run `make reference`"
    for member in PUBLIC.values():
        assert member.__name__ in text
    for cls in reference.ORDINARY:
        for name, parameter in inspect.signature(cls).parameters.items():
            assert f"| `{name}` | `{parameter.default!r}` |" in text
