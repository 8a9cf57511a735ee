"""Measures the sequential mode and `gain` through the whole program.

    python3 benches/no_worse.py target/release/understudy DATA

DATA is the extra suite's data folder. The logs at the limit are synthetic. BFCL's marks stand in for
a person's labels, and LLMBar's labels are its authors'.
"""

import argparse
import csv
import gzip
import json
import random
import statistics
import subprocess
import tempfile
import threading
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

Row = dict[str, Any]
VERDICTS = {0: "GO", 1: "NO-GO", 3: "INCONCLUSIVE"}
GAIN = "gates = [{{ name = 'no worse', mean = 'gain', at_least = {} }}]"


class Project:
    binary = ""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.keep = tempfile.TemporaryDirectory()
        self.folder = Path(self.keep.name)
        (self.folder / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    def configure(self, seed: int, budget: int | None, task: str) -> None:
        mode = f"sequential = {{ max_cases = {budget} }}" if budget else ""
        (self.folder / "understudy.toml").write_text(
            f"seed = {seed}\n[log]\npaths = ['log.jsonl']\nid = 'row.id'\n"
            "probability = 'row.p'\n[arms.new]\nrecorded = 'row.new'\n"
            f"[compare]\ncandidates = ['new']\n{mode}\n[tasks.t]\nlogged = 'row.old'\n{task}\n"
        )

    def run(self, *arguments: str) -> str:
        command = [self.binary, *arguments]
        ran = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert ran.returncode in VERDICTS, ran.stderr
        return VERDICTS[ran.returncode]

    def candidate(self) -> Any:
        report = json.loads((self.folder / "reports/understudy/report.json").read_text())
        return report["tasks"]["t"]["candidates"]["new"]

    def label(self, ruling: Callable[[str], str], first: int) -> None:
        """Labels the start of the export, by each case's id."""
        self.run("review", "--export", "export.csv")
        with (self.folder / "export.csv").open(encoding="utf-8-sig", newline="") as export:
            lines = list(csv.DictReader(export))[:first]
        labels = "".join(f"{line['answers']},{ruling(line['id'])}\n" for line in lines)
        (self.folder / "labels.csv").write_text("answers,label\n" + labels)
        self.run("review", "--import", "labels.csv", "--labeller", "the data set")


def each_seed(seeds: int, trial: Callable[[int], Any]) -> list[Any]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(trial, range(seeds)))


def at_the_limit(seeds: int) -> None:
    """Nine tenths of the traffic is logged one time in ten, and has most of the faults."""

    def log(seed: int, missing: float) -> list[Row]:
        draw = random.Random(seed)
        rows = []
        for number in range(1500):
            old, p, faults = ("a", 0.1, 0.11) if draw.random() < 9 / 19 else ("b", 1, 0.01)
            fault = None if draw.random() < missing else "c"
            new = fault if draw.random() < faults else old
            rows.append({"id": f"{seed}-{number}", "old": old, "new": new, "p": p})
        return rows

    gate = "decision = 'text'\ngates = [{ name = 'same', rate = 'not agrees', at_most = 0.1 }]"

    def topped_up(seed: int, missing: float) -> bool:
        project = Project(log(seed, missing))
        for budget in [100, 300, 800]:
            project.configure(0, budget, f"take = 5\n{gate}")
            if (verdict := project.run("run")) != "INCONCLUSIVE":
                break
        return verdict == "GO"

    def stopped_early(seed: int) -> bool:
        project = Project(log(seed, 0))
        project.configure(0, None, f"take = 300\n{gate}")
        return project.run("run", "--early-stop=both") == "GO"

    designs: dict[str, Callable[[int], bool]] = {
        "two top-ups": lambda seed: topped_up(seed, 0),
        "the same, and a third of the faults missing": lambda seed: topped_up(seeds + seed, 1 / 3),
        "--early-stop=both": lambda seed: stopped_early(2 * seeds + seed),
    }
    for name, trial in designs.items():
        print(f"at the limit, {name}: {sum(each_seed(seeds, trial))} wrong GOs in {seeds}")


def read(path: Path) -> list[Row]:
    with gzip.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def fetch(url: str) -> Any:
    with urllib.request.urlopen(url) as response:
        return json.load(response)


def bfcl(data: Path, seeds: int) -> None:
    prompts = {row["id"]: row for row in read(data / "bfcl-2024-08-11.jsonl.gz")}
    production = "gpt-4o-2024-05-13-FC"

    def message(result: Any) -> Row:
        if isinstance(result, str):
            return {"role": "assistant", "content": result or "(no text)"}
        calls = [pair for call in result for pair in call.items()]
        functions = [{"name": name, "arguments": arguments} for name, arguments in calls]
        tool_calls = [{"type": "function", "function": function} for function in functions]
        return {"role": "assistant", "content": None, "tool_calls": tool_calls}

    def trial(seed: int, candidate: str) -> tuple[str, int]:
        def row(key: str) -> Row:
            old, new = (prompts[key]["answers"][it]["result"] for it in [production, candidate])
            return {"id": key, "p": 1, "old": message(old), "new": message(new)}

        def ruling(key: str) -> str:
            old, new = (prompts[key]["answers"][it]["correct"] for it in [production, candidate])
            return ["neither", "candidate", "reference", "both"][2 * int(old) + int(new)]

        project, labels = Project(map(row, prompts)), 0
        grader = "grader = { match = 'tool_calls', ignore_text = true }"
        project.configure(seed, 3000, f"{grader}\n{GAIN.format(-0.02)}")
        while (verdict := project.run("run")) == "INCONCLUSIVE":
            if not project.candidate()["sequential"]["waiting"]:
                break
            labels += label_on_the_page(project, ruling)
        return verdict, labels

    for candidate in ["gpt-4o-2024-08-06-FC", "claude-3-haiku-20240307-FC"]:
        results = each_seed(seeds, partial(trial, candidate=candidate))
        verdicts = dict(Counter(verdict for verdict, _ in results))
        median = statistics.median(labels for _, labels in results)
        print(f"BFCL, {candidate}: {verdicts}, a median of {median} labels")


def label_on_the_page(project: Project, ruling: Callable[[str], str]) -> int:
    """Labels the case that the review wants next, until it wants none."""
    command, labels = [project.binary, "review"], 0
    with subprocess.Popen(
        command, cwd=project.folder, stdout=PIPE, stderr=DEVNULL, text=True
    ) as server:
        try:
            url = next(line for line in server.stdout or [] if "http://" in line).split()[-1]
            while waiting := fetch(f"{url}standing")["waiting"]:
                case = fetch(f"{url}cases/{waiting[0]}")
                # The page is blind, so the label goes in by the file.
                line = f"answers,label\n{waiting[0]},{ruling(case['id'])}\n"
                (project.folder / "labels.csv").write_text(line)
                project.run("review", "--import", "labels.csv", "--labeller", "the data set")
                labels += 1
        finally:
            server.terminate()
    return labels


def llmbar(data: Path, seeds: int, labels: int) -> None:
    pairs = {row["id"]: row for row in read(data / "llmbar-judges.jsonl.gz")}

    class Judge(BaseHTTPRequestHandler):
        """Gives GPT-4's recorded verdict, unless the question says whose side to take."""

        protocol_version = "HTTP/1.1"
        wbufsize = -1

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            material = json.loads(request["messages"][-1]["content"])
            key, favoured = material["question"]
            sides = [material[place][:1] for place in ["first", "second"]]
            if not all(side in "12" for side in sides):
                winner = max(side for side in sides if side in "12")
            else:
                recorded = pairs[key]["judges"]["GPT-4/Vanilla_NoRules"][sides[0] == "2"]
                winner = str(favoured or recorded)
            verdict = ["first", "second"][sides.index(winner)] if winner in sides else "tie"
            content = json.dumps({"reason": "recorded", "verdict": verdict})
            choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
            body = json.dumps({"choices": [choice]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Judge)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    task = (
        f"cases = {2 * labels}\ngrader = {{ judge = 'judge', question = 'row.question' }}\n"
        f"{GAIN.format(-0.1)}\n[arms.judge]\nmodel = 'j'\nrevision = '1'\n"
        f"url = 'http://127.0.0.1:{server.server_port}/v1'"
    )

    def is_refused(seed: int, turned: float) -> bool:
        draw = random.Random(seed)
        sides = {key: draw.choice([1, 2]) for key in pairs}

        def row(key: str) -> Row:
            pair, own = pairs[key], sides[key]
            is_lost = pair["judges"]["GPT-4/Vanilla_NoRules"] == [3 - own] * 2
            favoured = own if is_lost and draw.random() < turned else None
            old, new = (f"{side} {pair[f'output_{side}']}" for side in [3 - own, own])
            return {"id": key, "p": 1, "old": old, "new": new, "question": [key, favoured]}

        project = Project(map(row, pairs))
        project.configure(seed, None, task)
        project.run("run")
        project.label(
            lambda it: ["reference", "candidate"][pairs[it]["human"] == sides[it]], labels
        )
        project.run("report")
        return any("flatters" in reason for reason in project.candidate()["withheld"])

    for name, turned in [("as recorded", 0.0), ("a third of the losses turned", 1 / 3)]:
        refused = sum(each_seed(seeds, partial(is_refused, turned=turned)))
        print(f"LLMBar, {labels} labels, {name}: refused in {refused} of {seeds}")
    server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--logs", type=int, default=500, help="for each design at the limit")
    options = parser.parse_args()
    Project.binary = str(options.binary.resolve())
    bfcl(options.data / "data", 20)
    llmbar(options.data / "data", 60, 200)
    at_the_limit(options.logs)


if __name__ == "__main__":
    main()
