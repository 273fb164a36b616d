#!/usr/bin/env bash
# Makes a build's packages and uses them outside the checkout: the .deb's program, and the tarball's libraries.
# Usage: package_test.sh BUILD_DIR CXX_COMPILER C_COMPILER
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$1 cxx=$2 cc=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root"/tests/fixtures/{tones.wav,tones-network.toml,{model,stream}-v1.safetensors,words-v1.lm} .

fail() {
  echo "$1" >&2
  exit 1
}
# Runs a command, which must print a line that matches the pattern.
expect() {
  "${@:2}" >output
  grep -qE -- "$1" output || fail "${*:2} printed no $1, but: $(cat output)"
}
configure() { cmake -S "$1" -B "$1/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_C{XX_COMPILER="$cxx",_COMPILER="$cc"}; }

if command -v dpkg-deb >/dev/null; then
  cpack --config "$build/CPackConfig.cmake" -B packages -G DEB
  expect 'libsndfile1' dpkg-deb --field packages/asr_*.deb Depends
  dpkg-deb --extract packages/asr_*.deb system
  PATH=$work/system/usr/bin:$PATH
  expect "^asr $(dpkg-deb --field packages/asr_*.deb Version)$" asr --version
  printf 'wav_filename,transcript\ntones.wav,cab ba c\n' >one.csv
  printf 'epochs = 300\nlr = 0.03\naugment = {speeds = [1], frequency_masks = 0, time_masks = 0}\n' >by-heart.toml
  asr train --arch tones-network.toml --config by-heart.toml --train one.csv --dev one.csv --out run --progress none
  expect '^cab ba c$' asr decode --model run tones.wav
  # shellcheck disable=SC2016 # the inner shell expands these
  expect '^--format$' bash -c '. system/usr/share/bash-completion/completions/asr
    COMP_WORDS=(asr decode --form) COMP_CWORD=2; _asr; echo "${COMPREPLY[*]}"'
fi

cpack --config "$build/CPackConfig.cmake" -B packages -G TGZ
mkdir prefix
tar -xf packages/asr-*.tar.gz -C prefix --strip-components=1
if grep -rF "$root" --include='*.cmake' --include='*.pc' prefix; then fail "the package points back into the checkout"; fi

# Each public header compiles on its own, and includes no third-party header.
find prefix/include -name '*.h' -print0 | xargs -0 -P "$(nproc)" -n 1 "$cxx" -std=c++20 -fsyntax-only -x c++ -w -I prefix/include
if grep -rE '#include <.*[./].*>' prefix/include | grep -vE '<std(def|int)\.h>'; then
  fail "a public header includes more than the standard library"
fi

cp -r prefix/share/doc/asr/examples/{transcribe,stream,new-layer} "$root/tests/embedding/core-only" .
for project in transcribe stream new-layer core-only; do
  configure "$project"
  cmake --build "$project/build" --verbose >"$project/log" || fail "$(cat "$project/log")"
done
expect '^cab ba c$' transcribe/build/transcribe model-v1.safetensors tones.wav words-v1.lm
expect ' s: cab ba c$' stream/build/stream stream-v1.safetensors tones.wav
expect '^20 of 20 unseen words are right$' new-layer/build/new_layer
grep -E 'spread from' output | grep -qv 'from 0.25 to 0.25$' || fail "the new layer has not learnt"
expect '^6 elements$' core-only/build/core_only
if grep -E 'sndfile|soxr|mpg123|opus|libmpi|dnnl' core-only/log core-only/build/CMakeCache.txt; then
  fail "asr::core pulls in what it does not use"
fi

read -ra flags < <(PKG_CONFIG_PATH=$(dirname "$(find prefix -name asr.pc)") pkg-config --cflags --libs asr)
"$cc" -std=c99 -pedantic -Wall -Wextra -Werror transcribe/transcribe.c "${flags[@]}" -o by-pkg-config
expect '^ +0\.[0-9]+ +0\.[0-9]+  ba$' ./by-pkg-config model-v1.safetensors tones.wav
