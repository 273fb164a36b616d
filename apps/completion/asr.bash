# shellcheck shell=bash
# The program lists what may come next. Where it lists nothing, file names are offered.
_asr() {
  mapfile -t COMPREPLY < <(asr complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _asr asr
