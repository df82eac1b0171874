"""The manual's pages, and the Python code on them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
CODE = {
    path.name: "\n".join(blocks)
    for path, text in PAGES.items()
    if (blocks := re.findall(r"```python\n(.*?)```", text, re.DOTALL))
}
# tests/integrations runs these, since `make test` lacks their packages.
INTEGRATIONS = ("onnx.md", "recipes.md", "tutorial.md")


def run_page(name):
    """Return the names that its code defines."""
    names = {}
    exec(compile(CODE[name], name, "exec"), names)
    return names
