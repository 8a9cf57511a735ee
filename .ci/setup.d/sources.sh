# shellcheck shell=bash
# PostgreSQL and Spark, which the extra suite draws samples through. The tests start them.
sources_needs=()
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || sources_needs+=(postgresql)
command -v java >/dev/null || sources_needs+=(default-jre-headless)
if [ ${#sources_needs[@]} -gt 0 ]; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${sources_needs[@]}" >/dev/null
fi
POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

SPARK_PYTHON=$TOOLS/spark/bin/python
if ! "$SPARK_PYTHON" -c 'import pyspark' 2>/dev/null; then
    python3 -m venv "$TOOLS/spark"
    "$SPARK_PYTHON" -m pip install --quiet --no-compile pyspark==4.3.0
fi
export POSTGRES_BIN SPARK_PYTHON
