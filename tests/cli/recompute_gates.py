"""Prints each gate's count and weighted mean, from `cases.csv` and `strata.csv` alone.

It shares no code with understudy, and does not read the `weight` column.
"""

import csv
import json
from collections import defaultdict

with open("strata.csv", newline="") as file:
    strata = {(it["task"], it["stratum"]): it for it in csv.DictReader(file)}
seen = defaultdict(list)
with open("cases.csv", newline="") as file:
    for line in csv.DictReader(file):
        stratum = strata[line["task"], line["stratum"]]
        weight = float(stratum["rows"]) / float(stratum["cases"]) / float(line["probability"])
        for column, cell in line.items():
            if column.startswith("gate: ") and cell not in ("", "unknown"):
                seen[f"{line['task']} {line['arm']} {column[6:]}"].append((weight, float(cell)))
gates = {
    name: {
        "count": sum(value for _, value in pairs),
        "mean": sum(weight * value for weight, value in pairs) / sum(it for it, _ in pairs),
    }
    for name, pairs in seen.items()
}
print(json.dumps(gates))
