"""Predicts a real llama-server with `understudy capacity`.

Sends bursty synthetic traffic through a gateway with two slots, a limit on waiting and a deadline,
at a light and at a heavy load. Speeds and slowdown are fitted to the log of one load. The other is
then predicted from its arrival times and token counts alone, and compared with what happened.

    LLAMA_SERVER=... MODEL_135M_Q8_0=... python3 benches/capacity_server.py target/release/understudy
"""

import argparse
import asyncio
import json
import os
import random
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

SLOTS = 2
# In units of a lone request's mean time, so that the experiment is the same on any machine.
LOADS = {"light": 0.55, "heavy": 1.1}
MAX_WAIT, DEADLINE, MEAN_PHASE = 1.5, 4.0, 8.0
# The arrival rate in a burst and in a lull, over its mean.
BURST, LULL = 1.7, 0.3
# The loads take turns, so that a drift in the machine's speed touches both alike.
ROUNDS = 8


@dataclass
class Row:
    time: float
    prompt_tokens: int
    completion_tokens: int
    outcome: str = "rejected"
    service: float | None = None
    latency: float | None = None


@contextmanager
def llama_server() -> Iterator[int]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    command = [os.environ["LLAMA_SERVER"], "-m", os.environ["MODEL_135M_Q8_0"]]
    command += f"--host 127.0.0.1 --port {port} -np {SLOTS} -c 1024 --cache-ram 0 -t 1".split()
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not is_healthy(port):
            if server.poll() is not None:
                raise SystemExit(f"the server did not start: {' '.join(command)}")
            time.sleep(0.2)
        yield port
    finally:
        server.terminate()
        server.wait()


def is_healthy(port: int) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(f"http://127.0.0.1:{port}/health", timeout=1).close()
    except OSError:
        return False
    return True


async def complete(port: int, row: Row) -> None:
    """Streams, because only then does a closed connection free the slot."""
    request = {
        "prompt": list(range(1000, 1000 + row.prompt_tokens)),
        "n_predict": row.completion_tokens,
        "ignore_eos": True,
        "cache_prompt": False,
        "temperature": 0,
        "stream": True,
    }
    body = json.dumps(request)
    head = f"POST /completion HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(f"{head}\r\n\r\n{body}".encode())
        await reader.readuntil(b'"stop":true')
    finally:
        writer.close()


async def pass_through_gateway(port: int, slots: asyncio.Semaphore, row: Row, unit: float) -> None:
    await asyncio.sleep(row.time - time.time())
    row.time = time.time()
    try:
        await asyncio.wait_for(slots.acquire(), MAX_WAIT * unit)
    except TimeoutError:
        return
    started = time.time()
    try:
        await asyncio.wait_for(complete(port, row), row.time + DEADLINE * unit - started)
        row.outcome = "served"
    except TimeoutError:
        row.outcome = "cancelled"
    row.service, row.latency = time.time() - started, time.time() - row.time
    slots.release()


def random_row(rng: random.Random, at: float) -> Row:
    return Row(at, prompt_tokens=rng.randint(2, 16), completion_tokens=rng.randint(2, 12))


def bursty_rows(rng: random.Random, rate: float, seconds: float, unit: float) -> list[Row]:
    rows, start = [], time.time() + 0.5
    phase_start, in_burst = 0.0, True
    while phase_start < seconds:
        phase_end = min(seconds, phase_start + MEAN_PHASE * unit * rng.uniform(0.5, 1.5))
        at = phase_start
        while (at := at + rng.expovariate(rate * (BURST if in_burst else LULL))) < phase_end:
            rows.append(random_row(rng, start + at))
        phase_start, in_burst = phase_end, not in_burst
    return rows


async def record(port: int, seconds: float, seed: int) -> tuple[float, dict[str, list[Row]]]:
    rng = random.Random(seed)
    await complete(port, random_row(rng, 0))
    started = time.time()
    for _ in range(20):
        await complete(port, random_row(rng, 0))
    unit = (time.time() - started) / 20
    logs: dict[str, list[Row]] = {name: [] for name in LOADS}
    slots = asyncio.Semaphore(SLOTS)
    for name, load in ROUNDS * list(LOADS.items()):
        rows = bursty_rows(rng, load / unit, seconds / ROUNDS, unit)
        await asyncio.gather(*(pass_through_gateway(port, slots, row, unit) for row in rows))
        logs[name] += rows
    return unit, logs


def capacity(binary: Path, folder: Path, rows: list[dict[str, Any]], settings: str) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    config = folder / "understudy.toml"
    config.write_text(
        f'[log]\npaths = ["log.jsonl"]\ntime = "row.time"\n[capacity]\nslots = {SLOTS}\n'
        'prompt_tokens = "row.prompt_tokens"\ncompletion_tokens = "row.completion_tokens"\n'
        + settings
    )
    command = [str(binary), "capacity", "-c", str(config), "--out", str(folder)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads((folder / "capacity.json").read_text())


def predict(binary: Path, folder: Path, unit: float, known: list[Row], other: list[Row]) -> str:
    gateway = f"max_wait = {MAX_WAIT * unit}\ndeadline = {DEADLINE * unit}\n"
    measured = 'service = "row.service"\nlatency = "row.latency"\noutcome = "row.outcome"\n'
    fitted = capacity(binary, folder / "fit", [asdict(row) for row in known], gateway + measured)
    speed, slowdown = fitted["logged_speed"], fitted["server"]["slowdown"]
    if speed is None:
        return f"{len(other)} | no speed fits this log: was the machine busy with other work?"
    arm = f"slowdown = {slowdown}\n[arms.fitted.speed]\n"
    arm += f"prefill = {speed['prefill']}\ndecode = {speed['decode']}\n"
    blind = [asdict(Row(r.time, r.prompt_tokens, r.completion_tokens, "")) for r in other]
    predicted = capacity(binary, folder / "predict", blind, gateway + arm)["arms"]["fitted"]

    overflow = statistics.mean(row.outcome != "served" for row in other)
    p50 = statistics.median(row.latency or 0 for row in other if row.outcome == "served")
    low, high = (predicted["ranges"]["overflow"][end] for end in ("low", "high"))
    return (
        f"{len(other)} | {slowdown:.2f} | {overflow:.1%} | {predicted['overflow']:.1%} "
        f"({100 * low:.1f} to {100 * high:.1f}) "
        f"| {100 * (predicted['overflow'] - overflow):+.1f} points "
        f"| {p50:.3f} s | {predicted['p50']:.3f} s | {predicted['p50'] / p50 - 1:+.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seconds", type=float, default=135, help="of traffic at each load")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the logs and configs")
    arguments = parser.parse_args()
    with llama_server() as port:
        unit, logs = asyncio.run(record(port, arguments.seconds, arguments.seed))
    print(f"The model is {Path(os.environ['MODEL_135M_Q8_0']).name}.")
    print(f"A lone request takes {unit:.3f} s; load average {os.getloadavg()[0]:.1f}.\n")
    print("| fitted on | predicts | requests | slowdown | overflow | predicted | error ", end="")
    print("| median | predicted | error |\n" + "|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for known, other in [("light", "heavy"), ("heavy", "light")]:
            folder = (arguments.keep or Path(scratch)) / known
            cells = predict(arguments.binary, folder, unit, logs[known], logs[other])
            print(f"| {known} | {other} | {cells} |")


if __name__ == "__main__":
    main()
