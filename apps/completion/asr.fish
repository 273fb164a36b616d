# `asr complete` lists the possible next words. If it lists none, the shell offers file names.
function __asr_candidates
    set -l current (commandline -ct)
    asr complete (commandline -opc)[2..] "$current" 2>/dev/null | string match --regex '.+'
end
complete --command asr --condition '__asr_candidates >/dev/null' --no-files --arguments '(__asr_candidates)'
