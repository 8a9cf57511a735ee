"""Writes a synthetic log of rows of about 2 kB: make_log.py FILE MEGABYTES.

Most of a row is text in several scripts, with escapes. The answer is JSON held in a string.
"""

import json
import random
import sys
from datetime import UTC, datetime

TEXT = (
    "parcel late refund order please thanks where invoice again broken tomorrow address "
    "livraison été mañana dirección Rückgabe Größe przesyłka посылка возврат спасибо "
    '包裹 退款 订单 ありがとう 届かない 배송 환불 شكرا الطلب 📦 🙂 "urgent" a\\b one\ntwo'
)
WORDS = TEXT.split(" ")
TASKS = {
    "triage": (70, {"allow": 864, "clarify": 134, "escalate": 2}),
    "handover": (25, {"continue": 93, "needed": 7}),
    "flags": (5, {"none": 90, "flagged": 9, "urgent": 1}),
}
START = 1_790_000_000


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def make_posts(rng: random.Random) -> list[str]:
    """Escaped once and used many times, which keeps this script quick."""
    lengths = (rng.randint(8, 32) for _ in range(20_000))
    return [compact(" ".join(rng.choices(WORDS, k=n)))[1:-1] for n in lengths]


def make_input(number: int, rng: random.Random, posts: list[str]) -> str:
    """The row's number makes each text unique, or Parquet would store it once."""
    post, *earlier = rng.choices(posts, k=rng.randint(5, 12))
    history = ",".join(f'{{"author":"u{len(text)}","text":"#{number} {text}"}}' for text in earlier)
    return f'"input":{{"post":"#{number} {post}","history":[{history}]}}'


def make_row(number: int, rng: random.Random, posts: list[str]) -> bytes:
    [task] = rng.choices(list(TASKS), [share for share, _ in TASKS.values()])
    decisions = TASKS[task][1]
    [decision] = rng.choices(list(decisions), list(decisions.values()))
    confidence = round(rng.uniform(0.5, 1), 2)
    head = {
        "request_id": f"req-{number:08}-{rng.getrandbits(32):08x}",
        "ts": f"{datetime.fromtimestamp(START + number // 3, UTC):%FT%TZ}",
        "task": task,
        "prompt_version": "v12" if rng.random() < 0.9 else "v11",
        "thread_id": rng.randrange(40_000),
    }
    tail = {
        "response": json.dumps({"decision": decision, "confidence": confidence}),
        "usage": {
            "prompt_tokens": rng.randint(700, 2300),
            "completion_tokens": rng.randint(12, 96),
        },
        "latency": round(rng.lognormvariate(1.4, 0.4), 3),
    }
    parts = [compact(head)[:-1], make_input(number, rng, posts), compact(tail)[1:]]
    return (",".join(parts) + "\n").encode()


def main() -> None:
    path, limit = sys.argv[1], int(sys.argv[2]) * 1_000_000
    rng = random.Random(1)
    posts = make_posts(rng)
    written = number = 0
    with open(path, "wb") as log:
        while written < limit:
            written += log.write(make_row(number, rng, posts))
            number += 1


if __name__ == "__main__":
    main()
