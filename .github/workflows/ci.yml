name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian, as root: .ci/run then installs Chromium for the report's tests.
    container: python:3.11-bookworm
    timeout-minutes: 45
    env:
      # PyTorch's CPU build is gigabytes smaller than its CUDA build.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
