#!/usr/bin/env bash
# Builds a project that fetches this one by a git URL, all under ThreadSanitizer, and runs its eight threads.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Commits a snapshot of the working tree, including uncommitted changes, to a scratch repository.
git init --quiet --initial-branch=main "$work/asr"
git -C "$work/asr" --work-tree="$root" add --all
git -C "$work/asr" -c user.name=test -c user.email=test@localhost commit --quiet --message=Snapshot

cp -r "$root/tests/embedding/fetching" "$work/project"
# Building for one instruction set and no GPU keeps this test quick.
cmake -S "$work/project" -B "$work/build" -G Ninja --log-level=ERROR -DASR_URL="file://$work/asr" -DASR_CUDA=OFF \
  -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_FLAGS='-fsanitize=thread -O1 -g1 -DHWY_COMPILE_ONLY_STATIC'
cmake --build "$work/build" --parallel "$(nproc)"

# ThreadSanitizer cannot start where addresses are randomised as widely as recent kernels do it.
launcher=(setarch "$(uname -m)" --addr-no-randomize)
"${launcher[@]}" true 2>/dev/null || launcher=(env)
# oneDNN is not instrumented, so its allocations are seen, but not the guards of its static objects.
echo called_from_lib:libdnnl.so >"$work/suppressions"
export TSAN_OPTIONS="halt_on_error=1 suppressions='$work/suppressions'"
"${launcher[@]}" "$work/build/threads" "$root/tests/fixtures" | tee "$work/output"
[[ $(<"$work/output") == '200 times: cab ba c' ]]
