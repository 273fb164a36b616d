#!/usr/bin/env bash
# Runs the AN4 example on a mock of the corpus's public layout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

an4="$work/an4, \"copy\""
mkdir -p "$an4/etc" "$an4"/wav/{an4_clstk/{fash,fjam},an4test_clstk/fcaw}
printf '%s\n' an4_clstk/fash/an251-fash-b an4_clstk/fjam/an1-fjam-b >"$an4/etc/an4_train.fileids"
printf '%s\r\n' '<s> YES </s> (an251-fash-b)' '<s> GO  ON </s> (an1-fjam-b)' >"$an4/etc/an4_train.transcription"
echo an4test_clstk/fcaw/an406-fcaw-b >"$an4/etc/an4_test.fileids"
echo 'RUBOUT G M (an406-fcaw-b)' >"$an4/etc/an4_test.transcription"

"$root/examples/an4/prepare" "$an4" "$work/out"
expect() { diff <(printf '%s\n' wav_filename,transcript "$2") "$work/out/$1.csv"; }
expect train 'wav/an4_clstk/fash/an251-fash-b.wav,yes'
expect dev 'wav/an4_clstk/fjam/an1-fjam-b.wav,go on'
expect test 'wav/an4test_clstk/fcaw/an406-fcaw-b.wav,rubout g m'
test -d "$work/out/wav/an4_clstk/fash"

echo an4test_clstk/fcaw/other >"$an4/etc/an4_test.fileids"
if "$root/examples/an4/prepare" "$an4" "$work/out" 2>"$work/error"; then exit 1; fi
grep -q 'an4_test.transcription:1' "$work/error"
