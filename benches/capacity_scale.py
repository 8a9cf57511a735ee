"""Times `understudy capacity` on synthetic logs of one to ten million Poisson arrivals.

python3 benches/capacity_scale.py target/release/understudy
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MILLIONS = [1, 3, 10]
SLOTS, LOAD = 8, 6.0
CONFIG = f"""
[log]
paths = ["part-*.csv"]
time = "row.time"

[capacity]
slots = {SLOTS}
max_wait = 0
service = "row.seconds"
"""


def erlang_b() -> float:
    blocked = 1.0
    for slots in range(1, SLOTS + 1):
        blocked = LOAD * blocked / (slots + LOAD * blocked)
    return blocked


def write_million(path: Path, now: float, rng: random.Random) -> float:
    with path.open("w") as out:
        out.write("time,seconds\n")
        for _ in range(1_000_000):
            now += rng.expovariate(LOAD)
            out.write(f"{now:.4f},{rng.expovariate(1):.4f}\n")
    return now


def measure(binary: str, folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB."""
    command = [binary, "capacity", "-c", str(folder / "understudy.toml"), "--out", str(folder)]
    started = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    rng, now, written = random.Random(1), 1.8e9, 0
    print(f"Erlang B is {erlang_b():.2%}; load average {os.getloadavg()[0]:.1f}.\n")
    print("| arrivals | wall s | CPU s | CPU s per million | peak MB | rejected |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "understudy.toml").write_text(CONFIG)
        for millions in MILLIONS:
            for part in range(written, millions):
                now = write_million(folder / f"part-{part}.csv", now, rng)
            written = millions
            wall, cpu, memory = measure(sys.argv[1], folder)
            logged = json.loads((folder / "capacity.json").read_text())["arms"]["logged"]
            print(
                f"| {millions} million | {wall:.1f} | {cpu:.1f} | {cpu / millions:.2f} "
                f"| {memory:.0f} | {logged['rejected']:.2%} |"
            )


if __name__ == "__main__":
    main()
