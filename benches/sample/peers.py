"""The benchmark's draw in other tools: peers.py duckdb|polars|convert|LAYOUT LOG OUT.

Each draw keeps the rows of prompt v12, makes a stratum of each task and logged decision, counts it,
and writes its 200 whole rows with the smallest SHA-256 of "7:id".
"""

import hashlib
import json
import sys

SEED, TAKE = 7, 200
FIELDS = ["request_id", "task", "prompt_version", "response"]


def draw_with_duckdb(log: str, out: str) -> None:
    """One pass, with a top-k aggregate. JSON rows stay text, which is its fastest form."""
    import duckdb

    if log.endswith((".csv", ".parquet")):
        reader = "read_parquet($log)"
        if log.endswith(".csv"):
            reader = "read_csv($log, all_varchar = true)"
        rows = f"SELECT r AS whole, [{', '.join(FIELDS)}] AS field FROM {reader} AS r"
    else:
        rows = f"""SELECT json AS whole, json_extract_string(json, {FIELDS}) AS field
                   FROM read_ndjson_objects($log)"""
    query = f"""
        SELECT drawn.id, task, stratum, size, to_json(drawn.whole) FROM (
            SELECT field[2] AS task, field[4] ->> 'decision' AS stratum, count(*) AS size,
                   min_by({{id: field[1], whole: whole}},
                          sha256('{SEED}:' || field[1]), {TAKE}) AS smallest
            FROM ({rows}) WHERE field[3] = 'v12' GROUP BY ALL
        ), unnest(smallest) AS cases(drawn)"""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    write_cases(out, database.execute(query, {"log": log}).fetchall())


def draw_from_layout(log: str, out: str) -> None:
    """DuckDB again. It reads only the id and the answer, and checks nothing else of a call."""
    import duckdb

    lines = "read_ndjson_objects($log)"
    rows = {
        "litellm": f"""
            SELECT json AS whole, field[1] AS id, field[2] AS answer FROM (
                SELECT json, json ->> ['$.id', '$.response.choices[0].message.content'] AS field
                FROM {lines})""",
        "langfuse": f"""
            SELECT json AS whole, field[1] AS id, field[2] ->> 'content' AS answer FROM (
                SELECT json, json ->> ['id', 'output', 'type'] AS field FROM {lines})
            WHERE field[3] = 'GENERATION'""",
        "otel": f"""
            SELECT whole, field[1] || field[2] AS id,
                   texts[list_position(keys, 'gen_ai.output.messages')]
                       ->> 'stringValue' ->> '$[0].parts[0].content' AS answer
            FROM (
                SELECT whole, whole ->> ['traceId', 'spanId'] AS field,
                       whole ->> '$.attributes[*].key' AS keys,
                       whole -> '$.attributes[*].value' AS texts
                FROM (SELECT unnest(json -> '$.resourceSpans[*].scopeSpans[*].spans[*]') AS whole
                      FROM {lines}))""",
    }[sys.argv[1]]
    query = f"""
        SELECT drawn.id, 'triage', stratum, size, drawn.whole FROM (
            SELECT answer ->> 'decision' AS stratum, count(*) AS size,
                   min_by({{id: id, whole: whole}}, sha256('{SEED}:' || id), {TAKE}) AS smallest
            FROM ({rows}) GROUP BY ALL
        ), unnest(smallest) AS cases(drawn)"""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    write_cases(out, database.execute(query, {"log": log}).fetchall())


def draw_with_polars(log: str, out: str) -> None:
    """Two streaming passes: four fields to draw by, and then the drawn lines."""
    import polars as pl

    def keys(ids: pl.Series) -> pl.Series:
        return pl.Series([hashlib.sha256(f"{SEED}:{i}".encode()).digest() for i in ids])

    strata = ["task", "stratum"]
    drawn = (
        pl.scan_ndjson(log, schema=dict.fromkeys(FIELDS, pl.String), row_index_name="at")
        .filter(pl.col("prompt_version") == "v12")
        .with_columns(stratum=pl.col("response").str.json_path_match("$.decision"))
        .select("at", "request_id", *strata)
        .collect(engine="streaming")
    )
    drawn = (
        drawn.with_columns(key=keys(drawn["request_id"]), size=pl.len().over(strata))
        .sort("key")
        .group_by(strata)
        .head(TAKE)
    )
    lines = (
        pl.scan_lines(log, row_index_name="at")
        .filter(pl.col("at").is_in(drawn["at"].to_list()))
        .collect(engine="streaming")
    )
    cases = drawn.join(lines, on="at").select("request_id", *strata, "size", "line")
    write_cases(out, cases.rows())


def write_cases(out: str, cases: list[tuple[str, str, str, int, str]]) -> None:
    with open(out, "w", encoding="utf-8") as file:
        for case_id, task, stratum, size, row in cases:
            head = {
                "id": case_id,
                "task": task,
                "stratum": stratum,
                "stratum_rows": size,
            }
            file.write(f'{json.dumps(head)[:-1]}, "row": {row}}}\n')


def convert(log: str, out: str) -> None:
    """To Parquet with nested columns, or to CSV with JSON in its cells, as DuckDB writes them."""
    import duckdb

    columns = "*"
    if out.endswith(".csv"):
        columns = "* REPLACE (to_json(input) AS input, to_json(usage) AS usage)"
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    rows = database.sql(f"SELECT {columns} FROM read_ndjson($log)", params={"log": log})
    if out.endswith(".csv"):
        rows.write_csv(out)
    else:
        rows.write_parquet(out)


if __name__ == "__main__":
    jobs = {"duckdb": draw_with_duckdb, "polars": draw_with_polars, "convert": convert}
    jobs.get(sys.argv[1], draw_from_layout)(sys.argv[2], sys.argv[3])
