"""Plays the production application: asks a model for each question's intent, and logs the calls.

The questions are those of the public banking77 test set, as a CSV file of `text,category`.
Its labels stand in for the answers of a hosted fallback, and for later checks on stolen cards.
"""

import argparse
import csv
import json
import sys
import time
import urllib.request
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from app import INTENTS, SCHEMA, messages_for

FALLBACK_EVERY = 12


def call(url: str, question: str) -> dict[str, Any]:
    """One request, as a row of the log."""
    messages = messages_for(question)
    schema = {"name": "intent", "strict": True, "schema": SCHEMA}
    body = {
        "messages": messages,
        "temperature": 0,
        "max_tokens": 32,
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    request = urllib.request.Request(
        f"{url}/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    sent, started = datetime.now(UTC), time.monotonic()
    with urllib.request.urlopen(request, timeout=600) as response:
        reply = json.load(response)
    return {
        "ts": sent.isoformat(),
        "model": "production",
        "question": question,
        "messages": messages,
        "response": reply["choices"][0]["message"]["content"],
        "usage": reply["usage"],
        "seconds": round(time.monotonic() - started, 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8010/v1")
    parser.add_argument("--per-intent", type=int, default=40)
    arguments = parser.parse_args()

    asked: Counter[str] = Counter()
    checks = ["request,outcome"]
    with arguments.questions.open(encoding="utf-8", newline="") as file:
        for number, question in enumerate(csv.DictReader(file), start=1):
            label = question["category"]
            if label not in INTENTS or asked[label] == arguments.per_intent:
                continue
            asked[label] += 1
            row = {"id": number, "label": label, **call(arguments.url, question["text"])}
            if asked[label] % FALLBACK_EVERY == 0:
                row.update(model="fallback", response=json.dumps({"intent": label}))
            if "lost_or_stolen_card" in row["response"]:
                checks.append(f"{number},{'confirmed' if label in row['response'] else 'rejected'}")
            sys.stdout.write(json.dumps(row) + "\n")
    Path("checks.csv").write_text("\n".join(checks) + "\n")


if __name__ == "__main__":
    main()
