"""What a replay costs the client: understudy beside promptfoo, Inspect and hey.

Each gets the same 2,000 synthetic prompts of 4 kB, at concurrency 32, against a server that
answers at once. All but hey check each answer's JSON.

    sudo apt-get install hey time
    npm install --prefix peers promptfoo@0.121.20
    python3 -m venv peers/inspect && peers/inspect/bin/pip install inspect-ai==0.3.298 openai
    python3 benches/replay/overhead.py \\
        --promptfoo peers/node_modules/.bin/promptfoo --inspect peers/inspect/bin/inspect
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

CASES = 2_000
CONCURRENCY = 32
PROMPT_BYTES = 4_000
VOCABULARY = "the order was late and my card has been charged twice so please refund it today"
SCHEMA = {
    "type": "object",
    "properties": {"decision": {"type": "string", "enum": ["allow", "escalate"]}},
    "required": ["decision"],
    "additionalProperties": False,
}
# With its log files on, promptfoo can crash as it closes them.
QUIET_PEERS = {
    f"PROMPTFOO_DISABLE_{feature}": "1"
    for feature in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "DEBUG_LOG", "ERROR_LOG")
}

UNDERSTUDY_CONFIG = """
[log]
paths = ["log.jsonl"]
id = "row.id"

[arms.instant]
url = "{url}"
model = "instant"
revision = "1"
concurrency = {concurrency}

[compare]
candidates = ["instant"]

[tasks.triage]
logged = "row.response"
prompt = {{ user_text = "{{{{ row.input }}}}" }}
schema = "schema.json"
decision = "answer.decision"
take = "all"

[[tasks.triage.gates]]
name = "no disagreement"
count = "not agrees"
at_most = 0
"""

INSPECT_TASK = """
import json
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate

@scorer(metrics=[accuracy()])
def same_decision():
    async def score(state, target):
        return Score(value=json.loads(state.output.completion)["decision"] == "allow")
    return score

@task
def triage():
    return Task(dataset=json_dataset("log.jsonl"), solver=generate(), scorer=same_decision())
"""


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def prompts(count: int) -> Iterator[str]:
    generator = random.Random(0)
    for number in range(count):
        words = " ".join(generator.choices(VOCABULARY.split(), k=PROMPT_BYTES // 3))
        yield f"{number} {words}"[:PROMPT_BYTES]


def write_log(folder: Path, count: int) -> None:
    with (folder / "log.jsonl").open("w") as log:
        for number, prompt in enumerate(prompts(count), start=1):
            row = {"id": number, "input": prompt, "response": '{"decision": "allow"}'}
            print(json.dumps(row), file=log)


class Bench:
    def __init__(self, folder: Path, port: int, tools: argparse.Namespace) -> None:
        self.folder = folder
        self.port = port
        self.url = f"http://127.0.0.1:{port}/v1"
        self.tools = tools

    def posts(self) -> int:
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/posts")
        return int(connection.getresponse().read())

    def measure(self, command: list[str], requests: int, **variables: str) -> Cost:
        """GNU time gives the peak, which a child of Python would inherit from it."""
        peak = self.folder / "peak"
        with (self.folder / "output").open("w+") as output:
            posts_before, began = self.posts(), time.perf_counter()
            child = subprocess.Popen(
                ["/usr/bin/time", "-f", "%M", "-o", str(peak), *command],
                cwd=self.folder,
                env=os.environ | QUIET_PEERS | variables,
                stdout=output,
                stderr=output,
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - began
            sent = self.posts() - posts_before
            if status != 0 or sent != requests:
                output.seek(0)
                sys.exit(f"{command[0]}: status {status}, {sent} requests\n{output.read()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024 / 1e6)

    def understudy(self, cases: int = CASES) -> Cost:
        config = UNDERSTUDY_CONFIG.format(url=self.url, concurrency=CONCURRENCY)
        (self.folder / "understudy.toml").write_text(config)
        (self.folder / "schema.json").write_text(json.dumps(SCHEMA))
        for made in (".understudy", "reports"):
            shutil.rmtree(self.folder / made, ignore_errors=True)
        return self.measure([self.tools.understudy, "run"], cases)

    def hey(self) -> Cost:
        """hey gives each worker an equal share, so it sends 1,984; its CPU is scaled up."""
        body = {"model": "instant", "messages": [{"role": "user", "content": next(prompts(1))}]}
        (self.folder / "body.json").write_text(json.dumps(body))
        sent = CASES // CONCURRENCY * CONCURRENCY
        options = f"-n {CASES} -c {CONCURRENCY} -m POST -T application/json -D body.json"
        cost = self.measure(["hey", *options.split(), f"{self.url}/chat/completions"], sent)
        return Cost(cost.wall, cost.cpu * CASES / sent, cost.megabytes)

    def promptfoo(self) -> Cost:
        provider = {"apiBaseUrl": self.url, "apiKey": "none"}
        config = {
            "prompts": ["{{input}}"],
            "providers": [{"id": "openai:chat:instant", "config": provider}],
            "defaultTest": {"assert": [{"type": "is-json"}]},
            "tests": [{"vars": {"input": prompt}} for prompt in prompts(CASES)],
        }
        (self.folder / "promptfoo.json").write_text(json.dumps(config))
        options = f"-c promptfoo.json -j {CONCURRENCY} --no-cache --no-write --no-table"
        command = [self.tools.promptfoo, "eval", *options.split(), "--no-progress-bar"]
        return self.measure(command, CASES, PROMPTFOO_CONFIG_DIR=str(self.folder / "promptfoo"))

    def inspect(self) -> Cost:
        (self.folder / "triage.py").write_text(INSPECT_TASK)
        options = f"--max-connections {CONCURRENCY} --display none --no-log-realtime"
        command = [self.tools.inspect, "eval", "triage.py", "--model", "openai-api/local/instant"]
        variables = {"LOCAL_BASE_URL": self.url, "LOCAL_API_KEY": "none"}
        return self.measure([*command, *options.split()], CASES, **variables)


def medians(runs: dict[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """The tools take turns, so that a change in the machine's load meets each of them."""
    results = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    return {
        name: Cost(
            statistics.median(result[name].wall for result in results),
            statistics.median(result[name].cpu for result in results),
            max(result[name].megabytes for result in results),
        )
        for name in runs
    }


def compare(bench: Bench) -> None:
    write_log(bench.folder, CASES)
    costs = medians({"understudy": bench.understudy, "hey": bench.hey}, rounds=7)
    ours = costs["understudy"].cpu

    def show(name: str, cost: Cost) -> None:
        figures = f"{cost.wall:.2f} | {cost.cpu:.2f} | {cost.cpu / ours:.2f} | {cost.megabytes:.0f}"
        print(f"| {name} | {figures} |", flush=True)

    print("| tool | wall s | CPU s | CPU against understudy's | peak MB |\n|---|---|---|---|---|")
    for name, cost in costs.items():
        show(name, cost)
    for name, run in (("promptfoo", bench.promptfoo), ("inspect", bench.inspect)):
        if getattr(bench.tools, name):
            show(name, run())
    if large := bench.tools.large:
        write_log(bench.folder, large)
        cost = bench.understudy(large)
        show(f"understudy, {large:,} cases", cost)
        each = cost.cpu / large
        print(f"\nCPU per case: {ours / CASES * 1e6:.0f} us, and {each * 1e6:.0f} us at {large:,}")
    print(f"understudy takes {ours / costs['hey'].cpu:.2f} times hey's CPU")
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--understudy", type=os.path.abspath, default="target/release/understudy")
    parser.add_argument("--promptfoo", type=os.path.abspath, help="its program; skipped without")
    parser.add_argument("--inspect", type=os.path.abspath, help="its program; skipped without")
    parser.add_argument("--large", type=int, default=100_000, help="cases of the large run, or 0")
    tools = parser.parse_args()
    script = Path(__file__).with_name("instant_server.py")
    with (
        subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        try:
            assert server.stdout is not None
            compare(Bench(Path(folder), int(server.stdout.readline()), tools))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
