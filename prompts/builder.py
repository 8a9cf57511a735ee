"""An application's own prompt builder, as understudy runs it.

    prompt = { command = ["python3", "prompts/builder.py"] }

It reads one log row per line, and writes one line per row, in order: a list of messages, or a
whole request. In a real project `build_messages` is imported from the application. This one
builds the same prompts as the templates beside it.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any


def build_messages(system: str, row: dict[str, Any]) -> list[dict[str, str]]:
    lines = [f"{earlier['author']}: {earlier['text']}" for earlier in row["history"]]
    lines.append(f"Publicación {row['request_id']}: {row['post']}")
    return [{"role": "system", "content": system}, {"role": "user", "content": "\n".join(lines)}]


def main() -> None:
    task = os.environ["UNDERSTUDY_TASK"]
    system = Path(__file__).with_name(f"{task}-system.jinja").read_text("utf-8").removesuffix("\n")
    for line in sys.stdin:
        print(json.dumps(build_messages(system, json.loads(line))))


if __name__ == "__main__":
    main()
