"""The layout of model.txt: a header, the trees, and a trailer. The core handles the trees."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

MAX_BYTES = 2**31

# The header names our format, so that a file cut off before our own line is noticed.
FORMAT_KEY = "silvic_format"
OWN_LINE = "silvic:"
PANDAS_LINE = "pandas_categorical:"


@contextmanager
def blaming(line: int, part: str) -> Iterator[None]:
    """Turn what goes wrong while a line is interpreted into a ValueError that names the line."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"line {line}: {part}: {cause[:200]}") from None


@dataclass
class Sections:
    header: dict[str, str] = field(default_factory=dict)
    trees: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)  # the JSON after OWN_LINE and PANDAS_LINE
    lines: dict[str, int] = field(default_factory=dict)  # of header keys, "Tree" and extras

    @classmethod
    def of(cls, text: str) -> "Sections":
        """Take text whose lines end in a bare line feed. Blanks around a line mean nothing."""
        text = "\n".join(line.strip(" \t") for line in text.split("\n"))
        if not re.match(r"\n*tree\n", text):
            raise ValueError('line 1: a LightGBM model starts with the word "tree"')
        # The second is how LightGBM 2 goes on. Its early releases don't mark the end.
        end = text.find("\nend of trees") + 1 or text.find("\nfeature importances:") + 1
        last_line = text.count("\n") + 1
        if not end:
            raise ValueError(f'line {last_line}: "end of trees" is garbled, or the file is cut off')
        start = text.find("\nTree=", 0, end) + 1 or end
        sections = cls(trees=text[start:end])
        for number, line in enumerate(text[:start].split("\n"), 1):
            key, _, value = line.partition("=")
            if key and key in sections.header:
                raise ValueError(f"line {number}: a key is repeated")
            sections.header[key], sections.lines[key] = value, number
        sections.lines["Tree"] = text.count("\n", 0, start) + 1
        if not sections._read_trailer(text[end:], text.count("\n", 0, end) + 1):
            raise ValueError(f"line {last_line}: the file is cut off after its trees")
        return sections

    def _read_trailer(self, text: str, first_line: int) -> bool:
        """Return whether it is whole."""
        lines = text.split("\n")
        for number, line in enumerate(lines, first_line):
            if line.startswith("[") and line.endswith("]") and ":" in line:
                key, _, value = line[1:-1].partition(":")
                self.parameters[key] = value.strip()
            for prefix in (OWN_LINE, PANDAS_LINE):
                if line.startswith(prefix):
                    self.lines[prefix] = number
                    with blaming(number, prefix[:-1]):
                        self.extras[prefix] = json.loads(line.removeprefix(prefix))
        if FORMAT_KEY in self.header:
            return len(self.extras) == 2
        if self.header.get("version") == "v2" and "parameters:" not in lines:
            return "importances:" in text
        last = text.rstrip().rpartition("\n")[2]
        return PANDAS_LINE in self.extras or last in ("end of parameters", "end of parser")

    def tree_sizes(self) -> Iterator[int]:
        """Yield each tree's length as it was written, whatever became of its blanks since."""
        for block in self.trees.split("Tree=")[1:]:
            size = len("Tree=\n\n") + sum(len(line) + 1 for line in block.split("\n") if line)
            if counts := block.partition("\nnum_features=")[2].partition("\n")[0].split():
                # In the two lines of linear terms, a space follows each term and each leaf.
                last = max((i for i, count in enumerate(counts) if count != "0"), default=-1)
                size += 2 * (len(counts) - last + 1 if last >= 0 else len(counts))
            yield size

    def blaming(self, key: str) -> Any:
        return blaming(self.lines.get(key, self.lines["Tree"]), key.rstrip(":"))

    def text(self, importances: dict[str, int]) -> str:
        flags = ("tree", "average_output")
        lines = [key if key in flags else f"{key}={value}" for key, value in self.header.items()]
        lines += ["", self.trees + "end of trees", "", "feature_importances:"]
        lines += [f"{name}={count}" for name, count in importances.items()]
        lines += ["", "parameters:"]
        lines += [f"[{key}: {value}]" for key, value in self.parameters.items()]
        lines += ["", "end of parameters", ""]
        # LightGBM looks for its line at the very end. Other readers split every line at "=".
        for prefix in (OWN_LINE, PANDAS_LINE):
            lines.append(prefix + json.dumps(self.extras[prefix]).replace("=", "\\u003d"))
        return "\n".join(lines) + "\n"
