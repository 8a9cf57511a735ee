# maturin for the wheel, a JUnit reader, and actionlint.
if [[ ! -e $TOOLS/delivery/.ready ]]; then
  rm -rf "$TOOLS/delivery"
  micromamba create -y -q -p "$TOOLS/delivery/conda" -c conda-forge actionlint
  python3 -m venv "$TOOLS/delivery/python"
  "$TOOLS/delivery/python/bin/pip" install -q maturin junitparser
  touch "$TOOLS/delivery/.ready"
fi
export ACTIONLINT=$TOOLS/delivery/conda/bin/actionlint
export DELIVERY_PYTHON=$TOOLS/delivery/python/bin/python
