# shellcheck shell=bash
# `asr complete` lists the possible next words. If it lists none, the shell offers file names.
_asr() {
  mapfile -t COMPREPLY < <(asr complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _asr asr
