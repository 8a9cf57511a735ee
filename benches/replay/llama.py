"""How full a replay keeps a real llama-server, and what ordering by prefix gains.

Three tasks with long system prompts take turns in a synthetic log. understudy replays it; then the
same requests go, in the log's order, to the same server, restarted. Needs LLAMA_SERVER and MODEL.
"""

import argparse
import json
import os
import random
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

TASKS = ["billing", "delivery", "returns"]
CASES_PER_TASK = 8
SLOTS = 2
POLICY_WORDS = 300
VOCABULARY = "customer order refund parcel invoice late damaged policy days agent must never check"
SLOT_EVENT = re.compile(
    r"^(\d+)\.(\d+)\.(\d+)\.(\d+) .*"
    r"(launch_slot_|release): id +(\d+) .*(processing task|stop processing)",
    re.MULTILINE,
)

CONFIG = """
[log]
paths = ["log.jsonl"]
id = "row.id"

[arms.small]
url = "http://127.0.0.1:{port}/v1"
model = "small"

[compare]
candidates = ["small"]
"""
TASK = """
[tasks.{name}]
where = "row.task == '{name}'"
logged = "row.response"
prompt = {{ system_text = "{policy}", user_text = "{{{{ row.question }}}}" }}
max_tokens = 8
gates = []
"""


def write_project(folder: Path, port: int) -> None:
    generator = random.Random(0)

    def text(words: int) -> str:
        return " ".join(generator.choices(VOCABULARY.split(), k=words))

    tasks = [TASK.format(name=name, policy=f"{name}: {text(POLICY_WORDS)}") for name in TASKS]
    (folder / "understudy.toml").write_text(CONFIG.format(port=port) + "".join(tasks))
    names = TASKS * CASES_PER_TASK
    generator.shuffle(names)
    with (folder / "log.jsonl").open("w") as log:
        for number, name in enumerate(names):
            row = {"id": number, "task": name, "question": text(12), "response": "yes"}
            print(json.dumps(row), file=log)


def fetch(port: int, method: str, path: str, body: str | None = None) -> bytes:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request(method, path, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    if response.status != 200:
        raise ConnectionError(f"{path}: {response.status}")
    return response.read()


@contextmanager
def llama_server(port: int, log: Path, extra: list[str]) -> Iterator[None]:
    options = f"--host 127.0.0.1 --port {port} -t 1 -np {SLOTS} -c {SLOTS * 1024}"
    command = [os.environ["LLAMA_SERVER"], "-m", os.environ["MODEL"], *options.split(), *extra]
    command += ["--log-prefix", "--log-timestamps"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while server.poll() is None:
                try:
                    fetch(port, "GET", "/health")
                    break
                except OSError:
                    time.sleep(0.1)
            yield
        finally:
            server.terminate()


def busy_seconds(log: Path) -> tuple[float, float]:
    """From the server's own log: the time with any slot at work, and the mean time per slot."""
    working: set[str] = set()
    any_busy = slot_seconds = last = 0.0
    for minutes, seconds, millis, micros, event, slot, _ in SLOT_EVENT.findall(log.read_text()):
        now = int(minutes) * 60 + int(seconds) + int(millis) / 1e3 + int(micros) / 1e6
        any_busy += (now - last) * bool(working)
        slot_seconds += (now - last) * len(working)
        last = now
        working = working - {slot} if event == "release" else working | {slot}
    return any_busy, slot_seconds / SLOTS


def read_lines(path: Path) -> list[str]:
    return path.read_text().splitlines()


def with_understudy(program: str, folder: Path) -> int:
    subprocess.run(
        [program, "run", "--out", "out", "--fresh"], cwd=folder, check=True, capture_output=True
    )
    answers = map(json.loads, read_lines(folder / "out" / "answers.jsonl"))
    return sum(answer["usage"]["prefill_tokens"] for answer in answers)


def in_log_order(port: int, folder: Path) -> int:
    requests = map(json.loads, read_lines(folder / "out" / "requests.jsonl"))
    bodies = [
        json.dumps(request["body"]) for request in sorted(requests, key=lambda r: int(r["id"]))
    ]
    with ThreadPoolExecutor(SLOTS) as pool:
        replies = pool.map(lambda body: fetch(port, "POST", "/v1/chat/completions", body), bodies)
        return sum(json.loads(reply)["timings"]["prompt_n"] for reply in replies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--understudy", type=os.path.abspath, default="target/release/understudy")
    parser.add_argument("server_options", nargs="*", help="after --, more options for the server")
    arguments = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    print(f"The model is {Path(os.environ['MODEL']).name}.\n")
    print("| order | wall s | prompt tokens worked through | server busy | slots busy |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_project(folder, port)
        for order in ("understudy", "log"):
            with llama_server(port, folder / "server.log", arguments.server_options):
                began = time.perf_counter()
                if order == "log":
                    prefilled = in_log_order(port, folder)
                else:
                    prefilled = with_understudy(arguments.understudy, folder)
                wall = time.perf_counter() - began
            server, slots = (busy / wall for busy in busy_seconds(folder / "server.log"))
            print(f"| {order} | {wall:.1f} | {prefilled:,} | {server:.1%} | {slots:.1%} |")
    print(f"\nload average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
