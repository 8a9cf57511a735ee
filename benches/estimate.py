"""Times `understudy report` on synthetic samples with 77 labels.

Run `cargo build --release && python3 benches/estimate.py`.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY = Path(__file__).resolve().parent.parent / "target/release/understudy"
LABELS = [f"intent_{number}" for number in range(77)]
CONFIG = """
[log]
paths = ["log.jsonl"]
id = "row.id"
time = "row.time"
{cluster}
[arms.new]
recorded = "row.new"
[compare]
candidates = ["new"]
[tasks.intent]
logged = "row.old"
decision = "text"
truth = "row.truth"
confidence = "row.confidence"
slices = {{ language = "row.language" }}
take = "all"
[[tasks.intent.gates]]
name = "agreement"
rate = "agrees"
at_least = 0.8
"""


def write_log(path: Path, cases: int) -> None:
    rng = random.Random(1)

    def mostly(label: str) -> str:
        return label if rng.random() < 0.9 else rng.choice(LABELS)

    with path.open("w") as file:
        for number in range(cases):
            old = rng.choice(LABELS)
            row = {
                "id": number,
                "time": 1_700_000_000 + number,
                "thread": number // 4,
                "language": rng.choice(["de", "es", "fi", "fr", "it"]),
                "confidence": round(rng.uniform(0.4, 1), 3),
                "old": old,
                "new": mostly(old),
                "truth": mostly(old),
            }
            file.write(json.dumps(row) + "\n")


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_report(binary: Path, cases: int, clustered: bool) -> tuple[float, float]:
    """The wall and the CPU seconds of the report stage."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_log(folder / "log.jsonl", cases)
        cluster = 'cluster = "row.thread"' if clustered else ""
        (folder / "understudy.toml").write_text(CONFIG.format(cluster=cluster))

        def run(stage: str) -> None:
            subprocess.run([binary, stage], cwd=folder, check=True, capture_output=True)

        run("sample")
        run("replay")
        wall, cpu = time.perf_counter(), cpu_seconds()
        run("report")
        return time.perf_counter() - wall, cpu_seconds() - cpu


def main() -> None:
    binary = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else BINARY
    print("| cases | threads of four | wall s | CPU s | CPU against the first |")
    print("|--:|---|--:|--:|--:|")
    first = 0.0
    for cases, clustered in [(10_000, False), (100_000, False), (100_000, True)]:
        wall, cpu = time_report(binary, cases, clustered)
        first = first or cpu
        threads = "yes" if clustered else "no"
        print(f"| {cases:,} | {threads} | {wall:.1f} | {cpu:.1f} | {cpu / first:.1f} |")
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
