# Builds the wheel for a tag such as v0.1.0, tries it, and attaches it to that tag's release.
name: release

on:
  push:
    tags: ["v*"]

jobs:
  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable && rustup default stable
      - run: make wheel
      - name: Try it on glibc 2.28
        run: >
          docker run --rm --env GITHUB_REF_NAME --volume "$PWD/target/wheels:/wheels:ro" almalinux:8 sh -ec '
          dnf install --quiet --assumeyes python3.11-pip;
          python3.11 -m venv /venv;
          /venv/bin/pip install --quiet /wheels/*.whl;
          test "$(/venv/bin/duda --version)" = "duda ${GITHUB_REF_NAME#v}";
          /venv/bin/duda init /study;
          cd /study;
          /venv/bin/python -c "import duda; print(duda.study(\"data/pairs.csv\", effort=\"quick\").bundle.predict(\"Hola.\"))"'
      - name: Attach it
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md
          gh release upload "$GITHUB_REF_NAME" target/wheels/*.whl --clobber
