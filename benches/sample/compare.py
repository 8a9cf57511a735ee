"""Draws one stratified sample with understudy, DuckDB and Polars, and prints a Markdown table.

    pip install duckdb polars
    cargo build --release && python3 benches/sample/compare.py

The logs are made on the first run, and take 4 GB. It stops if any tool draws other cases.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
Word = str | Path


@dataclass(frozen=True, order=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[Word]) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert child.stderr is not None
    complaints = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command} failed:\n{complaints}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)


def cases_in(path: Path) -> set[tuple[str, str, str, float]]:
    with path.open(encoding="utf-8") as lines:
        cases = map(json.loads, lines)
        return {(c["task"], c["stratum"], c["id"], c["stratum_rows"]) for c in cases}


def made(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        unfinished = path.with_name(f"unfinished-{path.name}")
        make(unfinished)
        unfinished.rename(path)
    return path


def make_logs(folder: Path) -> list[Path]:
    """Other processes do the work, since a child's peak memory starts from its parent's."""

    def python(*words: Word) -> None:
        subprocess.run([sys.executable, *words], check=True)

    def json_lines(megabytes: int) -> Path:
        path = folder / f"{megabytes}MB.jsonl"
        return made(path, lambda out: python(HERE / "make_log.py", out, str(megabytes)))

    def gzip(out: Path) -> None:
        with out.open("wb") as file:
            subprocess.run(["gzip", "-c", medium], stdout=file, check=True)

    def convert(out: Path) -> None:
        python(HERE / "peers.py", "convert", medium, out)

    folder.mkdir(parents=True, exist_ok=True)
    medium = json_lines(500)
    return [
        json_lines(200),
        json_lines(2000),
        made(folder / "500MB.jsonl.gz", gzip),
        made(folder / "500MB.csv", convert),
        made(folder / "500MB.parquet", convert),
    ]


def compare(log: Path, binary: Path, rounds: int) -> None:
    out = log.parent / "out"
    ours: list[Word] = [binary, "sample", "-c", HERE / "understudy.toml"]
    tools = {"understudy": [*ours, "--log", log, "--out", out]}
    peers = ["duckdb", "polars"] if log.suffix == ".jsonl" else ["duckdb"]
    for peer in peers:
        tools[peer] = [sys.executable, HERE / "peers.py", peer, log, out / peer]
    floor: list[Word] = ["wc", "-l", log]
    measure(floor)  # Fills the page cache.
    if log.suffix == ".jsonl":
        tools["wc -l"] = floor

    runs = [{tool: measure(words) for tool, words in tools.items()} for _ in range(rounds)]
    best = {tool: min(run[tool] for run in runs) for tool in tools}
    for peer in peers:
        if cases_in(out / peer) != cases_in(out / "sample.jsonl"):
            sys.exit(f"{peer} drew another sample from {log}")
    for tool, cost in best.items():
        ratio = cost.wall / best["understudy"].wall
        figures = f"{cost.wall:.2f} | {cost.cpu:.2f} | {cost.megabytes:.0f} | {ratio:.2f}"
        print(f"| {log.name} | {tool} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/understudy")
    parser.add_argument("--folder", type=Path, default=ROOT / "target/sample-benchmark")
    parser.add_argument("--rounds", type=int, default=2, help="the fastest counts")
    options = parser.parse_args()
    logs = make_logs(options.folder)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n")
    print("| log | tool | wall s | CPU s | peak MB | wall / understudy's |")
    print("|---|---|--:|--:|--:|--:|")
    for log in logs:
        compare(log, options.binary, options.rounds)


if __name__ == "__main__":
    main()
