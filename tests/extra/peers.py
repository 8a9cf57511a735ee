"""What other programs make of the same input: peers.py JOB ARGUMENTS. Each job prints JSON."""

import datetime
import decimal
import json
import sys

SCHEMA = {"type": "object", "properties": {"team": {"type": "string"}}}


def anthropic_sdk(url):
    import anthropic

    client = anthropic.Anthropic(
        base_url=url.removesuffix("/v1"), api_key="none", _strict_response_validation=True
    )
    call = {"type": "tool_use", "id": "c1", "name": "route", "input": {"team": "a"}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": "Closed."}
    request = {
        "model": "new",
        "max_tokens": 9,
        "system": "Sort.",
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ],
        "tools": [{"name": "route", "input_schema": SCHEMA}],
        "tool_choice": {"type": "any"},
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }
    whole = client.messages.create(**request)
    with client.messages.stream(**request) as stream:
        replies = [whole, stream.get_final_message()]
    return [[it.content[0].text, it.content[1].input] for it in replies]


def responses_sdk(url):
    import openai

    client = openai.OpenAI(base_url=url, api_key="none", _strict_response_validation=True)
    request = {
        "model": "new",
        "max_output_tokens": 9,
        "instructions": "Sort.",
        "store": False,
        "input": [
            {"type": "message", "role": "user", "content": "Hi"},
            {
                "type": "function_call",
                "call_id": "c1",
                "name": "route",
                "arguments": '{"team":"a"}',
            },
            {"type": "function_call_output", "call_id": "c1", "output": "Closed."},
        ],
        "tools": [{"type": "function", "name": "route", "parameters": SCHEMA, "strict": False}],
        "tool_choice": "required",
        "text": {"format": {"type": "json_schema", "name": "team", "schema": SCHEMA}},
    }
    whole = client.responses.create(**request)
    *_, last = client.responses.create(**request, stream=True)
    return [[it.output_text, json.loads(it.output[1].arguments)] for it in [whole, last.response]]


def jinja(template, log):
    import jinja2

    with open(template, encoding="utf-8") as source, open(log, encoding="utf-8") as rows:
        compiled = jinja2.Template(source.read())
        return [compiled.render(row=json.loads(row)) for row in rows]


def parquet(log):
    """The log in structs, a row of rarer types in a partition's folder, and a VARIANT."""
    import os

    import duckdb
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open(log, encoding="utf-8") as rows:
        pq.write_table(pa.Table.from_pylist([json.loads(it) for it in rows]), "arrow.parquet")
    duckdb.sql(f"COPY (FROM read_ndjson('{log}', map_inference_threshold = -1)) TO 'duck.parquet'")
    columns = {
        "said": pa.array(["a"]),
        "took": pa.array([1500], pa.duration("ms")),
        "waited": pa.array([2], pa.duration("s")),
        "half": pa.array([-0.375], pa.float32()).cast(pa.float16()),
        "wide": pa.array([decimal.Decimal("-" + "9" * 45 + ".25")], pa.decimal256(50, 2)),
        "never": pa.array([datetime.datetime(9999, 12, 31, 23, 59)], pa.timestamp("us")),
    }
    os.makedirs("types/task=a%20b/day=7")
    pq.write_table(pa.table(columns), "types/task=a%20b/day=7/part.parquet")
    duckdb.sql("COPY (SELECT 'a' AS said, INTERVAL 90 SECOND AS took) TO 'interval.parquet'")
    duckdb.sql("COPY (SELECT 'a' AS said, {'a': 1}::VARIANT AS more) TO 'variant.parquet'")


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
