"""Counts the BFCL cases on which two models agree, by the manual's rule for `tool_calls`.

Usage: bfcl_agreement.py FILE OLD NEW. It shares no code with understudy.
"""

import gzip
import json
import sys
from collections import Counter
from fractions import Fraction


def frozen(value):
    if isinstance(value, dict):
        return frozenset((key, frozen(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(frozen, value))
    return type(value).__name__, value


def calls(result):
    if isinstance(result, str):
        if not result.startswith('[{"name"'):
            return Counter()
        result = [{call["name"]: json.dumps(call["arguments"])} for call in json.loads(result)]
    return Counter(
        (name, frozen(json.loads(arguments, parse_int=Fraction, parse_float=Fraction)))
        for call in result
        for name, arguments in call.items()
    )


def outcome(old, new):
    try:
        if calls(old) != calls(new):
            return "differ"
    except json.JSONDecodeError:
        return "differ"
    return "alike" if calls(old) or old == new else "unknown"


path, *models = sys.argv[1:]
with gzip.open(path) as lines:
    rows = [json.loads(line)["answers"] for line in lines]
print(json.dumps(Counter(outcome(*(row[it]["result"] for it in models)) for row in rows)))
