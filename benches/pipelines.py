"""Times the judged race, and loads `serve`, against a scripted thinker and judge.

    python3 benches/pipelines.py [target/release/understudy]

Memory is read from /proc, so this runs on Linux.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

# Seconds and scores of the eight paths, the greedy one first. Paths 3 and 6 clear the bar of 0.8.
SECONDS = [0.8, 2.4, 0.5, 1.2, 3.2, 0.9, 2.0, 1.6]
SCORES = [0.4, 0.6, 0.3, 0.85, 0.7, 0.5, 0.9, 0.2]
JUDGE_SECONDS = 0.05
TOKENS_A_SECOND = 100
ROUNDS = 3
CLIENTS = 200
WAVES = 30

OPENING = SECONDS[0] + JUDGE_SECONDS
# Each arm's settings, and the time that it would take if only the models took any.
RACES = {
    "sequential": ("parallel = false", sum(SECONDS) + len(SECONDS) * JUDGE_SECONDS),
    "all-at-once": ("stop = false", OPENING + max(SECONDS) + JUDGE_SECONDS),
    "race": ("", OPENING + SECONDS[3] + JUDGE_SECONDS),
}


class Models:
    """One server for both. A request that says `quick` takes a hundredth of the time."""

    def __init__(self) -> None:
        self.tokens = 0

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            if head.startswith("get"):
                writer.write(b"HTTP/1.1 404 None\r\nConnection: close\r\n\r\n")
                return
            length = int(head.split("content-length:")[1].split()[0])
            body = await reader.readexactly(length)
            request, pace = json.loads(body), 0.01 if b"quick" in body else 1.0
            writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
            await (self.judge if "state" in request else self.think)(request, pace, writer)
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    async def judge(self, request: Any, pace: float, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(JUDGE_SECONDS * pace)
        score = SCORES[int(request["state"]["path"].split()[0])]
        writer.write(json.dumps({"answers": {"is_correct": {"noul": score}}}).encode())

    async def think(self, request: Any, pace: float, writer: asyncio.StreamWriter) -> None:
        path, began = request.get("seed", 0), time.monotonic()
        for token in range(1, round(SECONDS[path] * pace * TOKENS_A_SECOND) + 1):
            await asyncio.sleep(began + token / TOKENS_A_SECOND - time.monotonic())
            writer.write(event({"delta": {"content": f"{path} "}}))
            await writer.drain()
            self.tokens += 1
        writer.write(event({"delta": {"content": f"{path} "}, "finish_reason": "stop"}))


def event(choice: Any) -> bytes:
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def config(port: int) -> str:
    url = f"url = 'http://127.0.0.1:{port}/v1'\nmodel = 'm'\nconcurrency = 8\n"
    text = f"[arms.thinker]\n{url}[arms.judge]\n{url}api = 'systemone'\n"
    for name, (keys, _) in RACES.items():
        text += f"[arms.{name}.race]\nthinker = 'thinker'\njudge = 'judge'\n{keys}\n"
    return text


@asynccontextmanager
async def serving(command: list[str], arm: str) -> AsyncIterator[tuple[int, int]]:
    """The port and the process id."""
    process = await asyncio.create_subprocess_exec(
        *command, "serve", arm, "--port", "0", stdout=PIPE, stderr=DEVNULL
    )
    assert process.stdout
    try:
        line = (await process.stdout.readline()).decode()
        yield int(line.rsplit(":", 1)[1].split("/")[0]), process.pid
    finally:
        process.terminate()
        await process.wait()


async def chat(port: int, text: str) -> int:
    """The reply's status."""
    body = json.dumps({"messages": [{"role": "user", "content": text}]})
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST /v1/chat/completions HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
    writer.write((head + body).encode())
    reply = await reader.read()
    writer.close()
    return int(reply.split()[1])


async def time_served(command: list[str], arm: str) -> float:
    times = []
    async with serving(command, arm) as (port, _):
        for _ in range(ROUNDS):
            began = time.monotonic()
            assert await chat(port, "What is 17*23?") == 200
            times.append(time.monotonic() - began)
    return statistics.median(times)


async def time_asked(command: list[str], arm: str) -> float:
    """From the start of the process to its exit, with every answer written to the cache."""
    times = []
    for number in range(ROUNDS):
        began = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *command,
            "ask",
            arm,
            "--problem",
            f"What is 17*{number}?",
            stdout=DEVNULL,
            stderr=DEVNULL,
        )
        assert await process.wait() == 0
        times.append(time.monotonic() - began)
    return statistics.median(times)


async def race(command: list[str], models: Models) -> None:
    print("arm          through  seconds  models alone  overhead  speed-up  tokens written")
    runs = [(arm, "serve", time_served) for arm in RACES] + [("race", "ask", time_asked)]
    sequential = 0.0
    for arm, through, measure in runs:
        models.tokens = 0
        seconds, ideal = await measure(command, arm), RACES[arm][1]
        sequential = sequential or seconds
        print(
            f"{arm:12} {through:7} {seconds:8.3f} {ideal:13.3f} {1 - ideal / seconds:9.2%}"
            f" {sequential / seconds:8.1f}x {models.tokens / ROUNDS:15.0f}"
        )


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


async def crowd(command: list[str]) -> None:
    print(f"\n{WAVES} waves of {CLIENTS} clients at once, each with a prompt of 6 kB")
    statuses: Counter[int] = Counter()
    async with serving(command, "race") as (port, pid):
        for wave in range(1, WAVES + 1):
            clients = (chat(port, f"{wave} {n} " + "quick " * 1000) for n in range(CLIENTS))
            statuses.update(await asyncio.gather(*clients))
            if wave == 1 or wave % 5 == 0:
                print(f"after wave {wave:2}: {resident_megabytes(pid):.1f} MB, {dict(statuses)}")
    assert set(statuses) <= {200, 429, 503}


async def main(binary: str) -> None:
    models = Models()
    server = await asyncio.start_server(models.converse, "127.0.0.1", 0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "understudy.toml")
        path.write_text(config(server.sockets[0].getsockname()[1]))
        await race([binary, "-c", str(path)], models)
        await crowd([binary, "-c", str(path)])
    print("load average:", Path("/proc/loadavg").read_text().split()[0])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "target/release/understudy"))
