# llama.cpp and two small models at four precisions, unless the environment names its own.
if [[ -z ${LLAMA_SERVER:-} ]]; then
  llama_paths=$(bash "$UNDERSTUDY_DATA/testbed/testbed.sh" "$TOOLS/testbed")
  eval "$llama_paths"
fi
