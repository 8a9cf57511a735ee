"""Grades one HumanEval answer: reads {row, text}, and writes {correct, reason}.

The problem's prompt, the answer and the problem's tests run as one program, in a child process
with limits on time, memory and file size. The limits stop accidents. They are no sandbox: the
program can do whatever you can, so read "Running generated code" in docs/graders.md first.
"""

import argparse
import builtins
import contextlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

OPT_IN = "RUN_GENERATED_CODE"
CLEAN = "ENVIRONMENT_IS_CLEAN"

# A program that sleeps uses no CPU time. The margin is wide, so that a busy machine fails nothing.
WALL_SECONDS_PER_CPU_SECOND = 5

# An exit code of 0 proves nothing, since the answer may call exit(). The token shows that the
# tests ran to their end.
RUNNER = """
import json, os, resource, signal, sys
os.environ.clear()
job = json.load(sys.stdin)
report = os.open("report", os.O_WRONLY | os.O_CREAT)
for name, value in job["limits"].items():
    resource.setrlimit(getattr(resource, name), (value, value))
signal.alarm(job["wall_seconds"])
write, leave = os.write, os._exit
write(report, b"started ")
try:
    exec(job["program"], {"__name__": "answer"})
    result = job["token"]
except BaseException as error:
    result = type(error).__name__
write(report, result.encode())
leave(0)
"""


def code_in(text: str, function: str) -> str:
    """The code of a chat model's reply. A model that fixes its draft means the later version."""
    blocks: list[str] = re.findall(
        r"^ *```[^\n]*\n(.*?)(?:^ *```|\Z)", text, re.MULTILINE | re.DOTALL
    )
    defines = re.compile(rf"^def {re.escape(function)}\b", re.MULTILINE)
    versions = [block for block in blocks if defines.search(block)]
    return versions[-1] if versions else blocks[0] if blocks else text


def program_for(row: dict[str, str], text: str) -> str:
    code = code_in(text, row["entry_point"])
    # Python takes these only at the very top, which is where the prompt goes.
    future = re.compile(r"^from __future__ import .*\n", re.MULTILINE)
    top = "".join(future.findall(code))
    return (
        f"{top}{row['prompt']}{future.sub('', code)}\n{row['test']}\ncheck({row['entry_point']})\n"
    )


def fault_in(program: str, cpu_seconds: int, megabytes: int) -> str | None:
    """Why the program failed, or None if it ran to its end."""
    token = secrets.token_hex(16)
    wall_seconds = WALL_SECONDS_PER_CPU_SECOND * cpu_seconds
    limits = {"RLIMIT_CPU": cpu_seconds, "RLIMIT_FSIZE": 16 << 20, "RLIMIT_CORE": 0}
    if sys.platform != "darwin":  # macOS refuses this limit.
        limits["RLIMIT_AS"] = megabytes << 20
    job = {"program": program, "token": token, "limits": limits, "wall_seconds": wall_seconds}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        report = Path(folder, "report")
        with report.open("w+", errors="replace") as written:
            run(json.dumps(job), folder, wall_seconds + 1)
            started, _, result = written.read().partition(" ")
    if started != "started":
        sys.exit("the child process did not start, so the answer was not tested")
    if result == token:
        return None
    # The answer can name a class of its own after anything that it has read.
    if result and not hasattr(builtins, result):
        return "it raised an error of its own"
    return result or "it ran out of time, or ended before the tests did"


def run(job: str, folder: str, seconds: int) -> None:
    child = subprocess.Popen(
        [sys.executable, "-I", "-c", RUNNER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env={},  # The program is shown no keys.
        start_new_session=True,
    )
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.communicate(job.encode(), timeout=seconds)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu-seconds", type=int, default=5)
    parser.add_argument("--megabytes", type=int, default=1024)
    options = parser.parse_args()
    if os.environ.get(OPT_IN) != "yes":
        sys.exit(f"this grader runs code that a model wrote; to allow that, set {OPT_IN}=yes")
    if os.environ.get(CLEAN) != "yes":
        # A child can read its parent's first environment in /proc, so start again without it.
        os.execve(sys.executable, [sys.executable, "-I", *sys.argv], {OPT_IN: "yes", CLEAN: "yes"})
    given = json.load(sys.stdin.buffer)
    program = program_for(given["row"], given["text"])
    fault = fault_in(program, options.cpu_seconds, options.megabytes)
    print(json.dumps({"correct": fault is None, "reason": fault}))


if __name__ == "__main__":
    main()
