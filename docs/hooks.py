"""MkDocs hooks that add the examples and the changelog to the site.

MkDocs publishes only docs/, while the pages' links are written for the repository. So each file in
OUTSIDE gets a page of its own, and links are rewritten to lead to the pages. A link to any other
file outside docs/ fails the strict build: add that file to OUTSIDE and to the nav in mkdocs.yml.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
# Each file, and its page's address in the site.
OUTSIDE = {
    path: path.relative_to(ROOT).with_suffix(".md").as_posix()
    for path in [ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.py")]
}
# The file that a Markdown link names, without its anchor.
LINK_TARGET = re.compile(r"(?<=]\()[\w./-]+(?=[#)])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path, address in OUTSIDE.items():
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".py":
            text = f"# {path.relative_to(ROOT).as_posix()}\n\n```python\n{text}```\n"
        files.append(File.generated(config, address, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    here = page.file.src_uri
    source = next((path for path, address in OUTSIDE.items() if address == here), DOCS / here)

    def relink(link: re.Match[str]) -> str:
        target = (source.parent / link[0]).resolve()
        if target in OUTSIDE:
            address = OUTSIDE[target]
        elif target.is_file() and target.is_relative_to(DOCS):
            address = target.relative_to(DOCS).as_posix()
        else:
            return link[0]
        return posixpath.relpath(address, posixpath.dirname(here) or ".")

    return LINK_TARGET.sub(relink, markdown)
