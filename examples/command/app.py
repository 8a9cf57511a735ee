"""A command arm: it reads one case, and prints the application's answer."""

import json
import sys

QUEUES = {"refund": "billing", "parcel": "shipping"}


def answer(post: str) -> str:
    """The application's own retrieval and model call go here."""
    return next((queue for word, queue in QUEUES.items() if word in post.lower()), "other")


case = json.load(sys.stdin)
print(answer(case["row"]["post"]))
