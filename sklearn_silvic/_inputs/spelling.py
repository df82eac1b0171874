"""What a piece of text stands for. Only plain numbers and ISO dates and times are read."""

import math
import re
from datetime import datetime, time
from typing import get_args

from sklearn_silvic._inputs import times

KINDS: tuple[times.Kind, ...] = get_args(times.Kind)
# "gaps" are marks for a missing value, such as "?". "codes" have a digit and no space, as ids do.
LOOKS = (*KINDS, "missing", "gaps", "other numbers", "other dates", "codes", "words", "objects")

# These two only recognise spellings, so that a message can name them.
_DATE = r"""
    (?: \d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/]\d\d?[-/]\d{2,4} | \d\d?\.\d\d?\.\d{4}
      | \d{4}[-/]\d\d | \d\d/\d{4} | \d{4}-?q[1-4] | (?:-?\d+\ days?,?\ \+?)?\d\d?:\d\d(?::\d\d\S*)?
      | (?:[a-z]+,\ )?(?:\d\d?[ -]?)?(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*
        [ -]?(?:\d\d?,?\ )?\d{2,4}
    )(?:[ T][^a-z]*(?:[a-z]{1,4}\b[^a-z]*){0,2})?"""
_NUMBER = r"""
    [-+(\N{MINUS SIGN}]?(?:[$€£]\s?-?)?(?:\d+(?:[,.'\s]\d{3})*(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?
    \s?[%$€£)]?"""
_GAP = r"""
    [-?.*/_\N{EN DASH}\N{EM DASH}]* | \#(?:n/a|na|div/0!|value!|ref!|num!|null!|name\?)
    | <?n/?a>? | -?na[nt] | null | none | missing | unknown | \\n"""
_OTHERS = re.compile(
    rf"({_GAP})|({_NUMBER})|({_DATE})|([!-/:-~]*[0-9][!-~]*)", re.VERBOSE | re.IGNORECASE
)
_OTHER_LOOKS = ("words", "gaps", "other numbers", "other dates", "codes")  # by the group's number
_FIRST_OF_NUMBERS = frozenset("0123456789+-.iI")  # the last two are for infinity
_LONGEST_JUDGED = 100


def read(text: str) -> tuple[str, float]:
    """Return its look, with its value or its seconds if that is a kind, and otherwise NaN."""
    text = text.strip()
    try:
        if text[4:8:3] == "--":
            return times.measure_moment(datetime.fromisoformat(text))
        if text[2:3] == ":" and (measured := times.measure(time.fromisoformat(text))):
            return measured
        if text[:1] in _FIRST_OF_NUMBERS and "_" not in text and not math.isnan(own := float(text)):
            return "numbers", own
    except ValueError:
        pass
    found = _OTHERS.fullmatch(text[:_LONGEST_JUDGED])
    return _OTHER_LOOKS[(found and found.lastindex) or 0], math.nan
