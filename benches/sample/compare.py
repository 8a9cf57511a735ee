"""Draws one stratified sample with understudy, DuckDB and Polars, and prints a Markdown table.

    pip install duckdb polars
    cargo build --release && python3 benches/sample/compare.py

The logs are made on the first run, and take 5.5 GB. It stops if any tool draws other cases.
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
LAYOUTS = ["litellm", "langfuse", "otel"]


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


def make_logs(folder: Path, only: str) -> list[Path]:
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

    def of_layout(layout: str) -> Path:
        path = folder / f"{layout}.jsonl"
        return made(path, lambda out: python(HERE / "make_traces.py", layout, out, "500"))

    folder.mkdir(parents=True, exist_ok=True)
    if only:
        return [of_layout(only) if only in LAYOUTS else json_lines(int(only))]
    medium = json_lines(500)
    return [
        json_lines(200),
        json_lines(2000),
        made(folder / "500MB.jsonl.gz", gzip),
        made(folder / "500MB.csv", convert),
        made(folder / "500MB.parquet", convert),
        *map(of_layout, LAYOUTS),
    ]


def compare(log: Path, binary: Path, rounds: int) -> None:
    out = log.parent / "out"
    layout = os.environ["PRESET"] = log.stem if log.stem in LAYOUTS else ""
    config = HERE / ("preset.toml" if layout else "understudy.toml")
    tools: dict[str, list[Word]] = {
        "understudy": [binary, "sample", "-c", config, "--log", log, "--out", out]
    }
    peers = ["duckdb", "polars"] if log.suffix == ".jsonl" and not layout else ["duckdb"]
    for peer in peers:
        tools[peer] = [sys.executable, HERE / "peers.py", layout or peer, log, log.parent / peer]
    floor: list[Word] = ["wc", "-l", log]
    measure(floor)  # Fills the page cache.
    if log.suffix == ".jsonl":
        tools["wc -l"] = floor

    runs = [{tool: measure(words) for tool, words in tools.items()} for _ in range(rounds)]
    best = {tool: min(run[tool] for run in runs) for tool in tools}
    for peer in peers:
        if cases_in(log.parent / peer) != cases_in(out / "sample.jsonl"):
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
    parser.add_argument("--only", default="", help="one layout, or megabytes of the flat log")
    options = parser.parse_args()
    logs = make_logs(options.folder, options.only)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n")
    print("| log | tool | wall s | CPU s | peak MB | wall / understudy's |")
    print("|---|---|--:|--:|--:|--:|")
    for log in logs:
        compare(log, options.binary, options.rounds)


if __name__ == "__main__":
    main()
