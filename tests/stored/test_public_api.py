"""Programs written against a release keep working.

public_api.txt may gain names, and optional arguments that move no other. Nothing in it may change,
apart from a default that fits better trees, which the changelog then names.
"""

import inspect
from pathlib import Path

from support.api import PUBLIC, documented, methods, signature


def describe_api():
    for name, member in PUBLIC.items():
        yield name + signature(member)
        if inspect.isclass(member):
            yield from (f"  {own}{signature(method)}" for own, method in methods(member).items())
            yield from (f"  {names}" for names, _, _ in documented(member, "Attributes"))


def test_the_public_names_and_signatures_are_the_pinned_ones():
    pinned = Path(__file__).with_name("public_api.txt").read_text().splitlines()
    assert list(describe_api()) == pinned
