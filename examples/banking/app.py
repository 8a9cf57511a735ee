"""The application's prompt code. Run as a program, it is understudy's prompt builder."""

import json
import sys
from pathlib import Path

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


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(messages_for(json.loads(line)["question"])))
