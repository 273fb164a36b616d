#!/usr/bin/env bash
# Checks the tensor-core code with NVIDIA's tools: compares the simulated GPU's fragment layouts with CuTe's,
# and looks for the expected instructions in attention's sm_90 machine code.
# Usage: tensor_cores_test.sh BUILD_DIR
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
tools=$1/nvidia-tools

[[ -d $tools/packages ]] || {
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check --no-deps --target "$tools/packages" \
    nvidia-cutlass==4.2.0.0 nvidia-cuda-cuobjdump==13.5.76 nvidia-cuda-nvdisasm==13.5.76
}
cute=$(dirname "$(find "$tools/packages" -type d -path '*/include/cute')")
toolkit=$(dirname "$(readlink -f "$(command -v nvcc)")")/..
flags=(-std=c++20 -I "$root/tests" -isystem "$cute" -isystem "$toolkit/include" -isystem "$toolkit/include/cccl")

g++ "${flags[@]}" -Wall -Wextra -Werror "$root/tests/scripts/cute_layouts_test.cpp" -o "$tools/cute-layouts"
"$tools/cute-layouts"

PATH=$(dirname "$(find "$tools/packages" -type f -name cuobjdump)"):$PATH \
  python3 "$root/bench/gpu_kernels.py" --build "$1" --architecture 90 --check-attention
