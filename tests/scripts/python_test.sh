#!/usr/bin/env bash
# Builds the wheel, installs it, and runs the tests of the Python package and of the server, which use real clients.
# Takes the options of scripts/wheel.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The distribution's PyTorch is a tenth of the size of pip's, and is the oldest that asr.torch supports.
scripts/install-packages python3-torch python3-torchaudio chromium curl
BUILD_DIR=build-python PYTHON=/usr/bin/python3 scripts/wheel "$@"
/usr/bin/python3 -m venv --system-site-packages build-python/tests
pip=(build-python/tests/bin/pip install --quiet --disable-pip-version-check)
"${pip[@]}" --requirement tests/python/requirements.txt
"${pip[@]}" --force-reinstall --no-deps build-python/dist/*.whl
build-python/tests/bin/python -B -m pytest --quiet -p no:cacheprovider tests/python
