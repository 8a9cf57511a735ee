"""Plants faults on BANKING77's questions, and counts how often the report finds them.

    python3 benches/findings.py target/release/understudy banking77-test.csv

The questions and intents are PolyAI's (CC BY 4.0). The answers and the `channel` are synthetic.
"""

import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

Row = dict[str, Any]
BINARY = str(Path(sys.argv[1]).resolve())
with open(sys.argv[2], newline="") as file:
    QUESTIONS = list(csv.DictReader(file))
CONFIG = """
log = { paths = ["log.jsonl"], id = "row.id" }
arms.new.recorded = "row.new"
compare.candidates = ["new"]
tasks.intent = { logged = "row.old", decision = "text", take = "all", gates = [] }
"""
# Which rows have the fault, and a part of the finding that names them.
FAULTS: dict[str, tuple[Callable[[Row], bool], str]] = {
    "the word `why`": (lambda row: "why" in row["question"].lower(), "'why' in row.question"),
    "over 120 characters": (lambda row: len(row["question"]) > 120, "row.question | length >="),
    "one of six channels": (lambda row: row["channel"] == "fax", "row.channel == 'fax'"),
}


def findings(seed: int, is_planted: Callable[[Row], bool], rest: float = 0.04) -> list[str]:
    draw, rows = random.Random(seed), []
    for number, line in enumerate(draw.sample(QUESTIONS, 2000)):
        channel = draw.choice(["app", "chat", "email", "fax", "phone", "web"])
        row = {"id": number, "question": line["text"], "channel": channel, "old": line["category"]}
        differs = draw.random() < (0.5 if is_planted(row) else rest)
        rows.append({**row, "new": "other" if differs else row["old"]})
    with tempfile.TemporaryDirectory() as name:
        Path(name, "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        Path(name, "understudy.toml").write_text(f"seed = {seed}{CONFIG}")
        ran = subprocess.run([BINARY, "run", "--json"], cwd=name, capture_output=True, check=True)
    found = json.loads(ran.stdout)["tasks"]["intent"]["candidates"]["new"]["findings"]
    return [it["when"] for it in found]


def seconds_of(work: Callable[[], object]) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = so_far()
    work()
    return so_far() - before


def main() -> None:
    with ThreadPoolExecutor(2) as pool:
        for name, (is_planted, part) in FAULTS.items():
            found = pool.map(partial(findings, is_planted=is_planted), range(20))
            first = sum(bool(it) and part in it[0] for it in found)
            print(f"{name}: the first finding in {first} of 20 seeds")
        found = pool.map(partial(findings, is_planted=lambda _: False), range(100, 300))
        print(f"no planted fault: a finding in {sum(map(bool, found))} of 200 seeds")
    # Without a disagreement there is no search.
    searched, plain = (seconds_of(partial(findings, 0, lambda _: False, it)) for it in (0.2, 0))
    print(f"a run of 2,000 cases: {searched:.2f} CPU s, and {plain:.2f} with nothing to search")


if __name__ == "__main__":
    main()
