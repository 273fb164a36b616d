#!/usr/bin/env bash
# Tests the GPU bundle's `run` script, with mock programs.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p bundle/bin
cp "$root"/scripts/bundle/{run,stages} bundle
echo test | tee bundle/architectures >bundle/sources
printf '{"name": "%s", "model_ms": %s}\n' one 1.5 two 2.5 >bundle/costs.jsonl

# A mock asr. LOSSES sets the epochs' losses, TEXT every transcript, and CER what eval reports.
cat >bundle/bin/asr <<'END'
#!/usr/bin/env bash
case $1 in
  doctor)
    echo "doctor ${*:2}, with $PATH"
    [[ -z ${HANG:-} || $* != *f32* ]] || sleep 60
    [[ -z ${FAULT:-} ]] || { echo "FAULT $FAULT" && seq 30 && exit 1; }
    ;;
  train)
    mkdir "$3"
    for loss in $LOSSES; do echo "{\"train_loss\":$loss,\"dev_loss\":1}"; done >"$3/metrics.jsonl"
    ;;
  decode) printf 'clip.opus\t%s\n' "${TEXT-one two}" ;;
  eval) echo "{\"wer\":0.5,\"cer\":${CER:-0.0}}" ;;
esac
END
cat >bundle/bin/asr-bench <<'END'
#!/usr/bin/env bash
[[ $* != *"--workload ${BROKEN:-none} "* ]] && echo '{"name": "any", "ms": 7.25}'
END
cat >bundle/bin/compute-sanitizer <<'END'
#!/usr/bin/env bash
echo "========= ${FINDING:-}" "$@"
exit 9
END
printf '#!/bin/sh\necho :/pip/prefix/bin\n' >python
chmod +x bundle/bin/* python

# expect STATUS PATTERN ARGUMENT...: PATTERN is a glob for a part of what the console shows.
expect() {
  local status=0 console
  console=$(bundle/run "${@:3}" 2>&1) || status=$?
  if ((status != $1)) || [[ $console != *$2* ]]; then
    printf 'run %s: expected status %s and "%s", but got %s and:\n%s\n' "${*:3}" "$1" "$2" "$status" "$console" >&2
    exit 1
  fi
}

# The limits of the default stages fit the deadline, and each other stage fits in ten minutes.
deadline=$(sed -n 's/^deadline=\([0-9][0-9]*\) .*/\1/p' bundle/run)
((deadline < 540))
bundle/stages --table | awk -v deadline="$deadline" '$3 != "extra" { sum += $2 } $2 > 590 { sum += 9999 } END { exit !(sum > 0 && sum <= deadline + 0) }'
expect 0 'memcheck*racecheck*workloads*kernels*pytorch' --list
expect 2 'no stage is named "nothing"' nothing

LOSSES='40 9' expect 0 '0 of 1 stages failed' conformer-small
for losses in '' 9 '40 30' '40 null' 'null null'; do
  LOSSES=$losses expect 1 'FAILED*has not halved' conformer-small
done
LOSSES='40 9' CER=0.02 expect 1 'In f32*more than 0.01' conformer-small
LOSSES='40 9' CER=null expect 1 'more than 0.01' conformer-small
LOSSES='40 9' TEXT='' expect 1 'nothing to compare' conformer-small
LOSSES=5 expect 0 'passed' follow-cpu
for losses in '' null; do LOSSES=$losses expect 1 'not within 1%' follow-cpu; done

FAULT='lstm is wrong' expect 1 'self-test-f32*FAULT lstm is wrong*give: --device cuda:0 self-test-f32' self-test-f32
expect 0 '0 of 5 stages failed' --group lstm --device cpu --report other.md
grep -q -- '--precision f32 --group=lstm,' other.md
PYTHON=$work/python expect 0 passed doctor
grep -q ':/pip/prefix/bin$' gpu-check-report.md

PATH=$work/bundle/bin:$PATH FINDING='Invalid read' expect 1 'status 9*Invalid read*memcheck*--single-process' memcheck
PATH=$work/bundle/bin:$PATH FINDING='Device not supported' expect 0 'skipped: compute-sanitizer does not' memcheck

expect 0 '| one | 7.25 | 1.5 |*| two | 7.25 | 2.5 |' workloads
BROKEN=one expect 1 '| one | FAILED | 1.5 |*| two | 7.25 | 2.5 |' workloads

# A stage that hangs is stopped, and the next still runs.
sed -i 's/^\(self-test-f32  *\)[0-9]*/\11/' bundle/stages
HANG=1 expect 1 'out of time after*self-test-bf16*passed' self-test-f32 self-test-bf16
