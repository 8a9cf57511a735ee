"""Prints how time and memory grow with each size, as ratios from one run.

    python3 benches/growth.py target/release/understudy [WORD...]

Words choose the rows whose names hold them. All logs are synthetic.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

Row = dict[str, Any]
BINARY = str(Path(sys.argv[1]).resolve())
LABELS = "decision = 'text'\ntake = 'all'"
GATE = "gates = [{ name = 'same', rate = 'agrees', at_least = 0.9 }]"
WORDS = [f"word{number}" for number in range(2000)]


@dataclass
class Job:
    rows: Iterable[Row]
    tasks: str = f"[tasks.t]\nlogged = 'row.old'\n{LABELS}\n{GATE}"
    log: str = ""
    arms: str = "[arms.new]\nrecorded = 'row.new'\n[compare]\ncandidates = ['new']"
    # Only the last is measured.
    commands: tuple[str, ...] = ("run",)


@dataclass
class Cost:
    seconds: float
    megabytes: float


def task(*lines: str) -> str:
    return "\n".join(["[tasks.t]\nlogged = 'row.old'", *lines])


def labelled(cases: int, labels: int = 4, faults: float = 0.1) -> Iterator[Row]:
    draw = random.Random(1)
    for number in range(cases):
        old = number % labels
        new = draw.randrange(labels) if draw.random() < faults else old
        yield {"n": number, "old": f"l{old}", "new": f"l{new}", "sure": draw.random()}


def texts(cases: int) -> Iterator[Row]:
    draw = random.Random(1)
    for number in range(cases):
        old = json.dumps({"decision": "block" if number % 20 == 0 else "allow"})
        text = " ".join(draw.choices(WORDS, k=470))
        yield {"text": text, "old": old, "new": '{"decision": "allow"}'}


def long_cases(cases: int, url: str = "") -> Job:
    lines = "prompt = { user_text = '{{ row.text }}' }\ndecision = 'answer.decision'\ntake = 'all'"
    job = Job(texts(cases), task(lines, GATE))
    if url:
        arm = f"url = '{url}'\nmodel = 'instant'\nconcurrency = 32"
        job.arms = job.arms.replace("recorded = 'row.new'", arm)
    return job


def strata(count: int, command: str) -> Job:
    """Named strata of 20 rows each, over three decisions."""
    rows = ({**row, "s": f"s{row['n'] % count}"} for row in labelled(20 * count, 3, 0.15))
    each = "{{ name = 's{0}', when = \"row.s == 's{0}'\", take = 10 }}"
    named = (each.format(it) for it in range(count))
    lines = f"labels = ['l0', 'l1', 'l2']\nconfidence = 'row.sure'\nstrata = [{','.join(named)}]"
    return Job(rows, task(lines, GATE), commands=("run", command))


def tasks(count: int) -> Job:
    rows = ({**row, "task": f"t{row['n'] // 50}"} for row in labelled(50 * count))
    each = "[tasks.t{0}]\nwhere = \"row.task == 't{0}'\"\nlogged = 'row.old'\n{1}\n{2}\n"
    return Job(rows, "".join(each.format(it, LABELS, GATE) for it in range(count)))


def gates(count: int) -> Job:
    each = "{{ name = 'g{0}', among = 'row.n % 1000 != {0}', rate = 'agrees', at_least = 0.9 }}"
    lines = f"gates = [{','.join(each.format(it) for it in range(count))}]"
    return Job(labelled(2000), task(LABELS, lines))


def candidates(count: int) -> Job:
    names = [f"c{it}" for it in range(count)]
    answer = "recorded = \"row.new if row.n % 97 != {} else 'l0'\""
    arms = "".join(f"[arms.{name}]\n{answer.format(it)}\n" for it, name in enumerate(names))
    return Job(labelled(2000), arms=f"{arms}[compare]\ncandidates = {names}")


def paths(count: int) -> Job:
    def answer(number: int, changed: int) -> str:
        return json.dumps({f"f{it}": number + it + (it == changed) for it in range(count)})

    rows = ({"old": answer(it, -1), "new": answer(it, it % (5 * count))} for it in range(500))
    return Job(rows, task("take = 'all'\ngrader = { match = 'json' }", GATE))


def rounds(cases: int) -> Job:
    """Every tenth case differs, which is the limit, so the budget is used up."""
    rows = ({"old": "a", "new": "b" if it % 10 == 0 else "a"} for it in range(cases))
    job = Job(rows, task("decision = 'text'\ntake = 5", GATE))
    job.arms += f"\nsequential = {{ max_cases = {cases} }}\nlevel = 0.9999"
    return job


def tool_calls(count: int) -> Job:
    def message(numbers: Iterable[int]) -> Row:
        functions = ({"name": "f", "arguments": json.dumps({"n": it})} for it in numbers)
        calls = [{"type": "function", "function": function} for function in functions]
        return {"role": "assistant", "tool_calls": calls}

    rows = (
        {"old": message(range(count)), "new": message(range(count + it, it, -1))} for it in range(5)
    )
    return Job(rows, task("grader = { match = 'tool_calls' }", GATE))


def numbers(megabytes: int) -> Job:
    return Job([{"old": "a", "new": "a", "vector": Numbers(megabytes)}])


def answers(megabytes: int) -> Job:
    long = "word " * (200_000 * megabytes)
    return Job(({"old": "a", "new": f"{it} {long}"} for it in range(8)), task(GATE))


@dataclass
class Numbers:
    """A list that is written in pieces, since a child's peak memory starts at this program's."""

    megabytes: int


def write_log(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w") as file:
        for number, row in enumerate(rows):
            vector = row.pop("vector", None)
            file.write(json.dumps({"id": number, **row})[:-1])
            if vector:
                file.write(', "vector": [')
                file.writelines("1," * 500_000 for _ in range(vector.megabytes))
                file.write("1]")
            file.write("}\n")


def cost_of(process: subprocess.Popen[str]) -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1, 3), process.args
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(job: Job) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        write_log(Path(name, "log.jsonl"), job.rows)
        log = f"[log]\npaths = ['log.jsonl']\nid = 'row.id'\n{job.log}"
        Path(name, "understudy.toml").write_text(f"{log}\n{job.arms}\n{job.tasks}\n")
        for command in job.commands:
            line = [BINARY, command, "--quiet"]
            process = subprocess.Popen(line, cwd=name, stdout=DEVNULL, stderr=DEVNULL, text=True)
            cost = cost_of(process)
        return cost


def serve(megabytes: int, url: str) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "understudy.toml").write_text(f"[arms.a]\nurl = '{url}'\nmodel = 'instant'")
        line = [BINARY, "serve", "a", "--port", "0"]
        server = subprocess.Popen(line, cwd=name, stdout=PIPE, stderr=DEVNULL, text=True)
        address = next(iter(server.stdout or [])).split("/")[2]
        vector = "1," * 500_000 * megabytes
        body = f'{{"messages": [{{"role": "user", "content": "Hi"}}], "vector": [{vector}1]}}'
        urllib.request.urlopen(f"http://{address}/v1/chat/completions", body.encode()).close()
        server.terminate()
        return cost_of(server)


@contextmanager
def instant_server() -> Iterator[str]:
    script = Path(__file__).parent / "replay/instant_server.py"
    with subprocess.Popen([sys.executable, script], stdout=PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{next(iter(server.stdout or [])).strip()}/v1"
        finally:
            server.terminate()


def sizes(url: str) -> Iterator[tuple[str, int, int, Callable[[int], Job | Cost]]]:
    threads = "cluster = 'row.n // 4'"
    yield "cases of 4 kB, recorded", 10_000, 100_000, long_cases
    yield "cases of 4 kB, from an endpoint", 10_000, 100_000, partial(long_cases, url=url)
    yield "cases in threads of four", 10_000, 100_000, lambda n: Job(labelled(n, 77), log=threads)
    yield "labels, of ten cases each", 77, 308, lambda n: Job(labelled(10 * n, n))
    for command in ["report", "plan", "tune"]:
        yield f"strata of ten cases: `{command}`", 100, 1000, partial(strata, command=command)
    yield "tasks of 50 rows", 100, 1000, tasks
    yield "gates", 20, 200, gates
    yield "candidates", 4, 40, candidates
    yield "JSON paths", 50, 500, paths
    yield "cases in the sequential mode", 3000, 30_000, rounds
    yield "tool calls in an answer", 2000, 6000, tool_calls
    yield "MB of numbers in a row", 10, 100, numbers
    yield "MB of numbers to `serve`", 1, 4, partial(serve, url=url)
    yield "MB in each of eight answers", 2, 20, answers


def main() -> None:
    print("| size | from | to | its ratio | CPU s | CPU ratio | peak MB | memory ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with instant_server() as url:
        for name, few, many, make in sizes(url):
            if all(word in name for word in sys.argv[2:]):
                made = (make(size) for size in (few, many))
                small, large = (it if isinstance(it, Cost) else measure(it) for it in made)
                print(
                    f"| {name} | {few:,} | {many:,} | {many // few} "
                    f"| {large.seconds:.2f} | {large.seconds / small.seconds:.1f} "
                    f"| {large.megabytes:.0f} | {large.megabytes / small.megabytes:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
