# shellcheck shell=bash
# PostgreSQL and Spark, which the extra suite draws samples through. The tests start them.
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
command -v java >/dev/null || apt_install default-jre-headless
POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

SPARK_PYTHON=$TOOLS/spark/bin/python
if ! "$SPARK_PYTHON" -c 'import pyspark' 2>/dev/null; then
    python3 -m venv "$TOOLS/spark"
    "$SPARK_PYTHON" -m pip install --quiet --no-compile pyspark==4.3.0
fi
export POSTGRES_BIN SPARK_PYTHON
