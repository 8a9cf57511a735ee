# shellcheck shell=bash
# The programs that the extra suite takes for the truth: the providers' own clients, Jinja2, and the
# writers of Parquet.
OPENAI_PYTHON=$TOOLS/openai/bin/python
if ! "$OPENAI_PYTHON" -c 'import openai, anthropic, jinja2, pyarrow, duckdb' 2>/dev/null; then
    python3 -m venv "$TOOLS/openai"
    "$OPENAI_PYTHON" -m pip install --quiet --no-compile openai==3.76.1 anthropic==2.25.0 jinja2==3.1.6 pyarrow==27.0.0 duckdb==2.0.1
fi
export OPENAI_PYTHON
