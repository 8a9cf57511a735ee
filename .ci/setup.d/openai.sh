# shellcheck shell=bash
# The official Python client, which the extra suite points at `serve`.
OPENAI_PYTHON=$TOOLS/openai/bin/python
if ! "$OPENAI_PYTHON" -c 'import openai' 2>/dev/null; then
    python3 -m venv "$TOOLS/openai"
    "$OPENAI_PYTHON" -m pip install --quiet openai==3.51.0
fi
export OPENAI_PYTHON
