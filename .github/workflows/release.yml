name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: cargo test --locked
      - run: pip install maturin && maturin build --release --locked --out dist
      - name: Pack the binary with its man pages, completions and schema
        run: |
          name="understudy-$GITHUB_REF_NAME-$(uname -s)-$(uname -m)"
          mkdir -p "$name/completions"
          cp target/release/understudy LICENSE README.md "$name"
          "$name/understudy" generate man "$name/man"
          "$name/understudy" generate schema >"$name/understudy.schema.json"
          for shell in bash zsh fish; do
            "$name/understudy" generate completions "$shell" >"$name/completions/understudy.$shell"
          done
          tar -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
