"""Draws a sample on Spark: a `sample --partial` for each partition, and one `sample --merge`.

    spark-submit draw_sample.py understudy.toml 's3a://logs/2026/*.jsonl.gz'

The binary and the config's folder must be at the same paths on the driver and the executors.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile

from pyspark.sql import SparkSession


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("log", help="a path or glob that Spark can read")
    parser.add_argument("--format", help="such as parquet or delta; default: JSON Lines")
    parser.add_argument("--partitions", type=int, help="at least this many, of JSON Lines")
    parser.add_argument("--binary", default="understudy")
    options = parser.parse_args()
    binary = os.path.abspath(shutil.which(options.binary) or options.binary)
    sample = [binary, "sample", "--config", os.path.abspath(options.config)]

    spark = SparkSession.builder.appName("understudy sample").getOrCreate()
    if options.format:
        rows = spark.read.format(options.format).load(options.log).toJSON()
    else:
        rows = spark.sparkContext.textFile(options.log, options.partitions)
    # Without `checkCode`, a partition that failed would just be missing from the sample.
    parts = rows.pipe(shlex.join([*sample, "--partial", "--log", "-"]), checkCode=True)

    # The merge starts only when every part is in, for the same reason.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for part in parts.collect():
            print(part, file=file, flush=True)
        spark.stop()
        return subprocess.run([*sample, "--merge", file.name], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
