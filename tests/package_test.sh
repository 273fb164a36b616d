#!/usr/bin/env bash
# Installs a build, then builds and runs the example outside the checkout against that package alone.
# Usage: package_test.sh BUILD_DIR COMPILER
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/moved"
if grep -rF "$root" --include='*.cmake' "$work/moved"; then
  echo "the package points back into the checkout" >&2
  exit 1
fi
"$work/moved/bin/asr" --version

# Each public header stands alone, and needs no other library's.
find "$work/moved/include" -name '*.h' -print0 |
  xargs -0 -P "$(nproc)" -n 1 "$2" -std=c++20 -fsyntax-only -x c++ -w -I "$work/moved/include"
if grep -rE '#include <.*[./].*>' "$work/moved/include"; then
  echo "a public header includes more than the standard library" >&2
  exit 1
fi

cp -r "$root/examples/library" "$work/example"
cmake -S "$work/example" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_CXX_COMPILER="$2"
cmake --build "$work/build"
"$work/build/tiny_network" | tee "$work/output"
grep -q '^20 of 20 unseen words are right$' "$work/output"
