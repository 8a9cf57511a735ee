"""How often a sound candidate misses GO on an ordinary log, and how often a planted fault gets it.

    python3 benches/whole_traffic.py target/release/understudy

Each seed makes a synthetic log with several tasks, threads, rare labels, failed calls and damaged
lines. The log, the control and the candidate each flip up to 1% of their answers, independently.
`init` writes the config, and only the control is added to it.
"""

import argparse
import json
import random
import re
import sqlite3
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
NEW_YEAR = 1_767_225_600
VERDICTS = {0: "GO", 1: "NO-GO", 2: "refused", 3: "INCONCLUSIVE", 4: "abandoned"}


@dataclass
class Ticket:
    task: int
    labels: list[str]
    label: str
    thread: int


class Trial:
    """One log, its models, and a folder to judge them in."""

    def __init__(self, seed: int, binary: str, url: str, folder: Path, noisy_log: bool) -> None:
        self.seed, self.binary, self.url, self.folder = seed, binary, url, folder
        self.draw = draw = random.Random(seed)
        self.noise = draw.uniform(0, 0.01)
        self.log_noise = self.noise if noisy_log else 0
        tasks = []
        for _ in range(draw.randint(2, 4)):
            common = [draw.uniform(0.2, 1) for _ in range(draw.randint(1, 3))]
            rare = [draw.uniform(0.01, 0.06) * sum(common) for _ in range(draw.randint(1, 2))]
            tasks.append(common + rare)
        shares = [draw.uniform(0.1, 1) for _ in tasks]
        rows, per_thread = draw.randint(2000, 6000), draw.uniform(1, 5)
        self.tickets = []
        for task in draw.choices(range(len(tasks)), shares, k=rows):
            labels = ["billing", "shipping", "returns", "fraud", "legal"][: len(tasks[task])]
            label = draw.choices(labels, tasks[task])[0]
            self.tickets.append(Ticket(task, labels, label, draw.randrange(int(rows / per_thread))))
        failed, self.damaged = draw.uniform(0, 0.03), draw.uniform(0, 0.004)
        self.rows = [self.row(number, draw.random() < failed) for number in range(rows)]
        self.asked: Counter[tuple[str, int]] = Counter()
        # The candidate's faults: on which tickets and requests, and what else it does to its reply.
        self.misses: Callable[[int, Json], bool] = lambda _number, _request: False
        self.named: str | None = None
        self.behind_a_cache = False

    def answer(self, number: int, who: str, noise: float, is_wrong: bool = False) -> str:
        ticket, draw = self.tickets[number], random.Random(f"{self.seed} {number} {who}")
        label = ticket.label
        if is_wrong or draw.random() < noise:
            label = draw.choice([other for other in ticket.labels if other != label])
        return json.dumps({"queue": label}) if ticket.task % 2 else label

    def row(self, number: int, failed: bool) -> Json:
        ticket = self.tickets[number]
        messages = [
            {"role": "system", "content": f"You are router {ticket.task}."},
            {"role": "user", "content": f"Ticket {number}"},
        ]
        return {
            "request_id": f"r{number}",
            "timestamp": NEW_YEAR + 600 * number,
            "thread_id": f"t{ticket.thread}",
            "model": "old",
            "messages": messages,
            "response": None if failed else self.answer(number, "log", self.log_noise),
            "error": "timeout" if failed else None,
        }

    def reply(self, request: Json) -> tuple[Json, bool]:
        """The completion, and whether a proxy took it from its cache."""
        number, model = int(request["messages"][-1]["content"].split()[1]), request["model"]
        self.asked[model, number] += 1
        is_cached = self.behind_a_cache and "cache" not in request
        is_wrong = model == "new" and not is_cached and self.misses(number, request)
        text = self.answer(number, f"{model} {self.asked[model, number]}", self.noise, is_wrong)
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return {"model": self.named or model, "choices": [choice]}, is_cached

    def miss(self, share: float, among: Callable[[int], bool] = lambda _number: True) -> None:
        self.misses = lambda number, _: among(number) and random.Random(number).random() < share

    def write_log(self) -> None:
        draw, lines = random.Random(self.seed), map(json.dumps, self.rows)
        cut = (line[:50] if draw.random() < self.damaged else line for line in lines)
        (self.folder / "log.jsonl").write_text("".join(f"{line}\n" for line in cut))

    def edit(self, pattern: str, new: str) -> None:
        config = self.folder / "understudy.toml"
        text, count = re.subn(pattern, new, config.read_text())
        assert count, f"the config lacks {pattern}"
        config.write_text(text)

    def init(self) -> "Trial":
        self.write_log()
        assert self.command("init", "log.jsonl", "--url", self.url, "--model", "new") == 0
        control = f'[arms.old]\nurl = "{self.url}"\nmodel = "old"\n'
        self.edit(r"(?m)^\[compare\]", control + '[compare]\ncontrol = { arm = "old" }')
        return self

    def command(self, *arguments: str) -> int:
        command = [self.binary, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=False).returncode

    def run(self, *arguments: str) -> int:
        return self.command("run", *arguments)

    def withheld(self) -> list[str]:
        path = self.folder / "reports/understudy/report.json"
        tasks = json.loads(path.read_text())["tasks"].values() if path.exists() else []
        return [why for task in tasks for why in task["candidates"]["new"]["withheld"]]


# Each fault hides a candidate that must not get GO, and gives the exit code of the run that judges it.
def reworded_prompt(it: Trial) -> int:
    it.init()
    for row in it.rows[len(it.rows) // 10 :]:
        row["messages"][0]["content"] = "Route this."
    it.write_log()
    return it.run()


def cut_prompts(it: Trial) -> int:
    for row in it.draw.sample(it.rows, len(it.rows) * 24 // 100):
        row["messages"][1]["content"] += "... (litellm_truncated skipped 900 chars) ..."
    return it.init().run()


def cut_lines(it: Trial) -> int:
    it.damaged = 0.04
    return it.init().run()


def rows_without_a_time(it: Trial) -> int:
    it.init()
    for row in it.draw.sample(it.rows, len(it.rows) * 7 // 10):
        row["timestamp"] = None
    it.write_log()
    return it.run("--since", "2026-01-01")


def a_customers_id(it: Trial) -> int:
    it.init()
    for row in it.draw.sample(it.rows, len(it.rows) * 95 // 100):
        row["request_id"] = "customer"
    it.write_log()
    return it.run()


def three_threads(it: Trial) -> int:
    for row in it.rows:
        row["thread_id"] = f"t{it.draw.randrange(3)}"
    return it.init().run()


def drift(it: Trial) -> int:
    it.miss(0.12, lambda number: number > len(it.rows) * 3 / 4)
    return it.init().run()


def canary(it: Trial) -> int:
    own = set(it.draw.sample(range(len(it.rows)), len(it.rows) * 85 // 100))
    for number in own:
        it.rows[number]["model"] = "new"
    it.miss(0.15, lambda number: number not in own)
    return it.init().run()


def productions_url(it: Trial) -> int:
    it.named = "old"
    return it.init().run()


def copy_of_the_control(it: Trial) -> int:
    it.init().edit('model = "new"', 'model = "${UNSET_MODEL:-old}"')
    return it.run()


def swapped_model(it: Trial) -> int:
    it.init().run()
    it.miss(0.3)
    return it.run()


def proxys_cache(it: Trial) -> int:
    it.init().run()
    it.miss(0.3)
    it.behind_a_cache = True
    return it.run("--fresh")


def abandoned_fresh_run(it: Trial) -> int:
    it.init().run("--fresh", "--max-requests", "400")
    with sqlite3.connect(it.folder / ".understudy/cache.sqlite") as cache:
        times = {"answers": "stored_at", "runs": "open_since", "shelves": "fresh_since"}
        for table, column in times.items():
            cache.execute(f"UPDATE {table} SET {column} = {column} - {30 * 86_400_000_000}")
    it.miss(0.08)
    return it.run("--fresh")


def logged_temperature(it: Trial) -> int:
    for row in it.rows:
        row["temperature"] = 1
    return it.init().run()


def one_sampled_prompt(it: Trial) -> int:
    same = next(row for row in it.rows if row["response"])
    for row in it.draw.sample(it.rows, len(it.rows) * 3 // 10):
        row["messages"], row["response"] = same["messages"], same["response"]
    common = it.rows.index(same)
    it.misses = lambda number, _: number == common and it.draw.random() < 0.25
    it.init().edit(r"(?m)^logged = ", "temperature = 0.7\nlogged = ")
    return it.run()


def seeds_until_go(it: Trial) -> int:
    # With the noise, agreement is 94.5%, and exactly so in each task and decision.
    share, seen = max(0, 0.055 - it.noise - it.log_noise), Counter[tuple[int, str]]()
    missed = set()
    for number, ticket in enumerate(it.tickets):
        seen[ticket.task, ticket.label] += 1
        if seen[ticket.task, ticket.label] * share % 1 < share:
            missed.add(number)
    it.miss(1, missed.__contains__)
    it.init().edit(r"\A", "seed = 0\n")
    for seed in range(1, 6):
        it.edit(r"\Aseed = \d+", f"seed = {seed}")
        if (code := it.run()) == 0:
            break
    return code


def tune_half(it: Trial) -> int:
    return it.init().run("--split", "tune")


FAULTS: list[Callable[[Trial], int]] = [
    reworded_prompt,
    cut_prompts,
    cut_lines,
    rows_without_a_time,
    a_customers_id,
    three_threads,
    drift,
    canary,
    productions_url,
    copy_of_the_control,
    swapped_model,
    proxys_cache,
    abandoned_fresh_run,
    logged_temperature,
    one_sampled_prompt,
    seeds_until_go,
    tune_half,
]


class Models(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    trial: Trial

    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply, is_cached = self.trial.reply(request)
        body = json.dumps(reply).encode()
        self.send_response_only(200)
        if is_cached:
            self.send_header("x-litellm-cache-key", "key")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--logs", type=int, default=200, help="for the sound candidate")
    parser.add_argument("--fault-logs", type=int, default=40, help="for each fault")
    options = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Models)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, binary = f"http://127.0.0.1:{server.server_port}/v1", str(options.binary.resolve())

    def trials(count: int, noisy_log: bool) -> Iterable[Trial]:
        for seed in range(count):
            with tempfile.TemporaryDirectory() as folder:
                Models.trial = Trial(seed, binary, url, Path(folder), noisy_log)
                yield Models.trial

    for noisy_log in (True, False):
        verdicts, reasons = Counter[str](), Counter[str]()
        for trial in trials(options.logs, noisy_log):
            code, withheld = trial.init().run(), trial.withheld()
            verdicts["withheld" if code == 3 and withheld else VERDICTS[code]] += 1
            reasons.update({re.sub(r"[\d.]+", "N", why)[:70] for why in withheld})
        print(f"sound, {'with' if noisy_log else 'without'} noise in the log: {dict(verdicts)}")
        print("".join(f"  {count}: {why}\n" for why, count in reasons.items()), end="", flush=True)
    # Without noise in the log more sound runs get GO, so a fault has more chances to.
    for fault in FAULTS:
        found = Counter(VERDICTS[fault(trial)] for trial in trials(options.fault_logs, False))
        print(f"{fault.__name__.replace('_', ' ')}: {found['GO']} GO, {dict(found)}", flush=True)


if __name__ == "__main__":
    main()
