"""Plays the production application: asks a model for each question's intent, and logs the calls.

The questions are those of the public banking77 test set, as a CSV file of `text,category`.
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

SCHEMA = json.loads(Path(__file__).with_name("intent.schema.json").read_text("utf-8"))
INTENTS = SCHEMA["properties"]["intent"]["enum"]
SYSTEM = f"Name the intent of a bank customer's message, as JSON. Intents: {', '.join(INTENTS)}."
EXAMPLES = [
    ("My new card still has not come in the post.", "card_arrival"),
    ("I would like a different PIN.", "change_pin"),
    ("What rate do you use for euros?", "exchange_rate"),
    ("Someone took my wallet with my card.", "lost_or_stolen_card"),
    ("I want my money back for this purchase.", "request_refund"),
    ("Please close my account.", "terminate_account"),
]


def messages_for(question: str) -> list[dict[str, str]]:
    messages = [{"role": "system", "content": SYSTEM}]
    for text, intent in EXAMPLES:
        messages.append({"role": "user", "content": text})
        messages.append({"role": "assistant", "content": json.dumps({"intent": intent})})
    return [*messages, {"role": "user", "content": question}]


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
    with arguments.questions.open(encoding="utf-8", newline="") as file:
        for number, question in enumerate(csv.DictReader(file), start=1):
            label = question["category"]
            if label in INTENTS and asked[label] < arguments.per_intent:
                asked[label] += 1
                row = {"id": number, "label": label, **call(arguments.url, question["text"])}
                sys.stdout.write(json.dumps(row) + "\n")


if __name__ == "__main__":
    main()
