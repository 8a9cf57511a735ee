"""Plays repositories' histories through real git, under the gate that `init --ci` writes.

    python3 benches/prompt_gate.py target/release/understudy

The log is synthetic. The model, and the log too, flip 4% of their answers at each asking. Each pull
request starts from main's cache, as on GitHub, and main fills that cache after each merge.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SHARES = {"billing": 0.5, "shipping": 0.3, "returns": 0.18, "fraud": 0.02}
VERDICTS = {0: "GO", 1: "NO-GO", 2: "refused", 3: "INCONCLUSIVE", 4: "abandoned"}
FLIPS = 0.04
ROWS = 10_000
PROMPT = "prompts/route-the-ticket.jinja"


def chance(*seed: object) -> float:
    return random.Random(repr(seed)).random()


class Model:
    """It obeys the words `lose-N` and `rename` in its system prompt."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.labels = random.Random(seed).choices(list(SHARES), list(SHARES.values()), k=ROWS)
        self.asked: Counter[tuple[str, int]] = Counter()
        self.drifts: list[float] = []

    def answer(self, system: str, ticket: int, flips: float = FLIPS) -> str:
        self.asked[system, ticket] += 1
        label = self.labels[ticket]
        for number, share in enumerate(self.drifts):
            if chance(self.seed, "drift", number, ticket) < share:
                label = "billing" if label != "billing" else "shipping"
        for word in system.split():
            if word.startswith("lose-") and label == "fraud" and chance(word, ticket) < 0.1:
                label = "billing"
            if word == "rename" and label == "returns":
                label = "refunds"
        draw = random.Random(repr((self.seed, system, ticket, self.asked[system, ticket])))
        if draw.random() < flips:
            label = draw.choice([other for other in SHARES if other != label])
        return json.dumps({"queue": label})


def serve(model: Model) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1

        def do_POST(self) -> None:
            system, user = json.loads(self.rfile.read(int(self.headers["Content-Length"])))[
                "messages"
            ]
            flips = 0.3 if self.path.startswith("/worse") else FLIPS
            text = model.answer(system["content"], int(user["content"].split()[1]), flips)
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            body = json.dumps({"model": "m", "choices": [choice]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


class History:
    def __init__(self, seed: int, binary: str, folder: Path) -> None:
        self.binary, self.folder, self.model = binary, folder, Model(seed)
        self.server = serve(self.model)
        system, now = "Route the ticket.", time.time()
        with (folder / "log.jsonl").open("w") as log:
            for ticket in range(ROWS):
                turns = [("system", system), ("user", f"Ticket {ticket}")]
                messages = [{"role": role, "content": text} for role, text in turns]
                answer = self.model.answer(system, ticket)
                row = {
                    "id": ticket,
                    "ts": now - 60 * ticket,
                    "messages": messages,
                    "response": answer,
                }
                print(json.dumps(row), file=log)
        (folder / ".gitignore").write_text("log.jsonl\n*.sqlite*\nreports/\n")
        self.git("init", "-q", "-b", "main")
        url = f"http://127.0.0.1:{self.server.server_port}/v1"
        ran = self.understudy("init", "--ci", "log.jsonl", "--url", url, "--model", "m")
        ran.check_returncode()
        self.merge()

    def git(self, *arguments: str) -> None:
        who = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
        subprocess.run(["git", *who, *arguments], cwd=self.folder, check=True)

    def understudy(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self.binary, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def edit(self, file: str, old: str, new: str) -> None:
        text = (self.folder / file).read_text()
        assert old in text, f"{file} lacks {old}"
        (self.folder / file).write_text(text.replace(old, new, 1))

    def prompt(self, words: str) -> None:
        (self.folder / PROMPT).write_text(f"Route the ticket. {words}\n")

    def job(self) -> tuple[str, int, str]:
        """The verdict, the requests that it took, and the summary."""
        for old in self.folder.glob("pull.sqlite*"):
            old.unlink()
        shutil.rmtree(self.folder / "reports", ignore_errors=True)
        shutil.copy(self.folder / ".understudy/cache.sqlite", self.folder / "pull.sqlite")
        before = self.model.asked.total()
        flags = ["--sample", "gate/sample.jsonl", "--cache", "pull.sqlite", "--base", "main"]
        ran = self.understudy("run", *flags)
        return VERDICTS[ran.returncode], self.model.asked.total() - before, ran.stdout

    def merge(self) -> None:
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        self.understudy(
            "replay", "--sample", "gate/sample.jsonl", "--base", "HEAD"
        ).check_returncode()

    def close(self) -> None:
        self.git("checkout", "-q", ".")


def play(history: History, rewordings: int, results: dict[str, list[tuple[str, int]]]) -> None:
    def judge(kind: str) -> tuple[str, str]:
        verdict, requests, summary = history.job()
        results[kind].append((verdict, requests))
        return verdict, summary

    for number in range(rewordings):
        history.prompt(f"Wording {number}.")
        if judge("a harmless rewording")[0] == "GO" and number % 2:
            history.merge()
        if number % 4 == 0:
            history.prompt(f"lose-{history.model.seed}-{number}")
            judge("a tenth of the 2% class is lost")
        history.close()

    (history.folder / "README.md").write_text("Notes.\n")
    judge("an unrelated change")
    history.edit("understudy.toml", "/v1", "/worse/v1")
    judge("a URL whose model flips 30%")
    history.close()
    history.edit(
        "understudy.toml", '"answer.queue"', "\"answer.queue | replace('fraud', 'returns')\""
    )
    judge("a `decision` that loses the class")
    history.close()

    history.prompt("rename")
    summary = judge("an intended change, without an entry")[1]
    entry = summary[summary.index("[[tasks.") :].splitlines()[:3]
    with (history.folder / "understudy.toml").open("a") as config:
        print("", *entry, sep="\n", file=config)
    judge("the same with the printed entry")
    history.merge()
    history.prompt("As it was.")
    history.merge()
    history.prompt("rename")
    judge("the same again, after a revert")

    for share in [0.03, 0.06, 0.1, 0.2, 0.4]:
        history.model.drifts = [share]
        history.prompt(f"Wording after a drift of {share}.")
        judge("a rewording after the provider drifted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--histories", type=int, default=10)
    parser.add_argument("--rewordings", type=int, default=20)
    options = parser.parse_args()
    results: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for seed in range(options.histories):
        with tempfile.TemporaryDirectory() as folder:
            history = History(seed, str(options.binary.resolve()), Path(folder))
            play(history, options.rewordings, results)
            history.server.shutdown()
    print("| pull request | verdicts | median requests |\n|---|---|--:|")
    for kind, each in results.items():
        verdicts = Counter(verdict for verdict, _ in each).most_common()
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts)
        print(f"| {kind} | {counts} | {statistics.median(sent for _, sent in each):.0f} |")


if __name__ == "__main__":
    main()
