"""Writes a synthetic log in a logger's layout: make_traces.py litellm|otel|langfuse FILE MEGABYTES.

Each call has a prompt of about 2 kB, a JSON answer, and as many other fields as that logger writes.
"""

import json
import random
import sys
from datetime import UTC, datetime
from typing import Any

from make_log import START, WORDS

Json = dict[str, Any]
SYSTEM = "You sort support tickets. Answer in JSON, with a `decision`."
SPANS_IN_A_BATCH = 32


def litellm(number: int, post: str, answer: str) -> Json:
    message = {"content": answer, "role": "assistant", "tool_calls": None, "function_call": None}
    usage = {"completion_tokens": 9, "prompt_tokens": 640, "total_tokens": 649}
    return {
        "id": f"call-{number}",
        "trace_id": f"trace-{number}",
        "call_type": "acompletion",
        "status": "success",
        "startTime": START + number / 3,
        "endTime": START + number / 3 + 1.2,
        "model": "large",
        "metadata": {f"user_api_key_field_{n}": None for n in range(40)},
        "hidden_params": {f"header_{n}": f"value {n}" for n in range(20)},
        "model_map_information": {f"supports_feature_{n}": n % 2 == 0 for n in range(90)},
        "messages": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": post}],
        "model_parameters": {"temperature": 0, "max_tokens": 16, "extra_body": {}},
        "response": {
            "id": f"chatcmpl-{number}",
            "model": "large-2026",
            "object": "chat.completion",
            "choices": [{"finish_reason": "stop", "index": 0, "message": message}],
            "usage": usage,
        },
        **usage,
    }


def langfuse(number: int, post: str, answer: str) -> Json:
    def time(seconds: float) -> str:
        return f"{datetime.fromtimestamp(START + number // 3 + seconds, UTC):%FT%T.%fZ}"

    return {
        "id": f"call-{number}",
        "trace_id": f"trace-{number}",
        "project_id": "project",
        "environment": "production",
        "type": "GENERATION",
        "parent_observation_id": f"span-{number}",
        "start_time": time(0),
        "end_time": time(1.2),
        "name": "OpenAI-generation",
        "metadata": {"service": "support", "region": "eu"},
        "level": "DEFAULT",
        "status_message": None,
        "input": json.dumps(
            [{"role": "system", "content": SYSTEM}, {"role": "user", "content": post}],
            ensure_ascii=False,
        ),
        "output": json.dumps({"role": "assistant", "content": answer}),
        "provided_model_name": "large",
        "model_parameters": json.dumps({"temperature": 0, "max_tokens": 16}),
        "usage_details": {"input": 640, "output": 9, "total": 649},
        "cost_details": {"input": 0.0016, "output": 0.00009, "total": 0.00169},
        **dict.fromkeys(["version", "completion_start_time", "prompt_name", "prompt_version"]),
    }


def span(number: int, post: str, answer: str) -> Json:
    def messages(*turns: tuple[str, str]) -> str:
        listed = [{"role": who, "parts": [{"type": "text", "content": it}]} for who, it in turns]
        return json.dumps(listed, ensure_ascii=False)

    attributes = {
        "gen_ai.operation.name": {"stringValue": "chat"},
        "gen_ai.provider.name": {"stringValue": "openai"},
        "gen_ai.request.model": {"stringValue": "large"},
        "gen_ai.request.max_tokens": {"intValue": "16"},
        "gen_ai.request.temperature": {"doubleValue": 0},
        "gen_ai.input.messages": {"stringValue": messages(("system", SYSTEM), ("user", post))},
        "gen_ai.response.model": {"stringValue": "large-2026"},
        "gen_ai.response.id": {"stringValue": f"chatcmpl-{number}"},
        "gen_ai.response.finish_reasons": {"arrayValue": {"values": [{"stringValue": "stop"}]}},
        "gen_ai.usage.input_tokens": {"intValue": "640"},
        "gen_ai.usage.output_tokens": {"intValue": "9"},
        "gen_ai.output.messages": {"stringValue": messages(("assistant", answer))},
    }
    return {
        "traceId": f"{number + 1:032x}",
        "spanId": f"{2 * number + 2:016x}",
        "parentSpanId": f"{2 * number + 1:016x}",
        "name": "chat large",
        "kind": 3,
        "startTimeUnixNano": str((START + number // 3) * 10**9),
        "endTimeUnixNano": str((START + number // 3 + 1) * 10**9),
        "attributes": [{"key": key, "value": value} for key, value in attributes.items()],
        "status": {},
    }


def batch(spans: list[Json]) -> Json:
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "support"}}]}
    scope = {"scope": {"name": "openai"}, "spans": spans}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}


def main() -> None:
    layout, path, limit = sys.argv[1], sys.argv[2], int(sys.argv[3]) * 1_000_000
    rng, number = random.Random(1), 0
    posts = [" ".join(rng.choices(WORDS, k=rng.randint(120, 320))) for _ in range(2000)]

    def call() -> Json:
        nonlocal number
        number += 1
        [decision] = rng.choices(["allow", "clarify", "escalate"], [90, 9, 1])
        answer = json.dumps({"decision": decision})
        write = {"litellm": litellm, "langfuse": langfuse, "otel": span}[layout]
        return write(number, f"#{number} {rng.choice(posts)}", answer)

    with open(path, "wb") as log:
        while log.tell() < limit:
            row = batch([call() for _ in range(SPANS_IN_A_BATCH)]) if layout == "otel" else call()
            log.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")


if __name__ == "__main__":
    main()
