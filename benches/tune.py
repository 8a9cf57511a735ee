"""How often `tune` names a rule that breaks its gate, on real decisions with a known answer.

    python3 benches/tune.py target/release/understudy mmlu-pro-decisions.jsonl.gz

The file's lines are the whole traffic: each holds the letters that a large and a small model chose
for one MMLU-Pro question. Each search gets its own sample, and the rule that it names is then
checked on every line. The rival takes the cheapest rule whose estimate meets the limit.
"""

import argparse
import gzip
import json
import random
import re
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

LIMIT = 0.9
LARGE, SMALL = "gemini_pro", "gemini_flash"

Row = dict[str, Any]


def write_project(folder: Path, traffic: list[Row], searches: int, cases: int) -> None:
    config = f"""
log.paths = ["log.jsonl"]
arms.small.recorded = "row.{SMALL}"
compare.candidates = ["small"]
"""
    draw = random.Random(1)
    with (folder / "log.jsonl").open("w") as log:
        for search in range(searches):
            config += f"""
[tasks.search{search}]
where = "row.search == {search}"
logged = "row.{LARGE}"
take = "all"
gates = [{{ name = "same", rate = "agrees", at_least = {LIMIT} }}]
"""
            for row in draw.choices(traffic, k=cases):
                print(
                    json.dumps({"search": search, LARGE: row[LARGE], SMALL: row[SMALL]}), file=log
                )
    (folder / "understudy.toml").write_text(config)


def on_all_traffic(accept: str | None, traffic: list[Row]) -> tuple[float, float]:
    """A rule's true agreement, and the share that it keeps from the large model."""
    letters = set(re.findall(r"'(\w)'", accept or ""))
    kept = [row for row in traffic if accept is None or row[SMALL] in letters]
    wrong = sum(row[SMALL] != row[LARGE] for row in kept)
    return 1 - wrong / len(traffic), len(kept) / len(traffic)


def summarize(name: str, named: list[Row], searches: int, traffic: list[Row]) -> None:
    truths = [on_all_traffic(setting["accept"], traffic) for setting in named]
    broken = sum(agreement < LIMIT for agreement, _ in truths)
    skipped = mean(share for _, share in truths) if truths else 0
    print(
        f"{name}: named a rule in {len(named)} of {searches} searches; "
        f"{broken} broke the limit; they skip {skipped:.1%} on average"
    )


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("decisions", type=Path)
    parser.add_argument("--searches", type=int, default=100)
    parser.add_argument("--cases", type=int, default=500)
    options = parser.parse_args()
    with gzip.open(options.decisions, "rt") as lines:
        traffic = [row for row in map(json.loads, lines) if row[LARGE] and row[SMALL]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_project(folder, traffic, options.searches, options.cases)
        for command in ["sample", "prompts", "replay", "tune"]:
            before = children_seconds()
            words = [options.binary.resolve(), command, "--out", "out", "--quiet"]
            if subprocess.run(words, cwd=folder, check=False).returncode not in (0, 1, 3):
                raise SystemExit(f"`{command}` failed")
        seconds = children_seconds() - before
        searches = json.loads((folder / "out" / "tune.json").read_text())["searches"]

    chosen = [each["settings"][each["chosen"]["setting"]] for each in searches if each["chosen"]]
    by_estimate = [
        next(tried for tried in each["settings"] if tried["quality"]["value"] >= LIMIT)
        for each in searches
    ]
    summarize("tune", chosen, len(searches), traffic)
    summarize("by estimate", by_estimate, len(searches), traffic)
    print(f"{seconds / len(searches):.3f} CPU seconds for each search")


if __name__ == "__main__":
    main()
