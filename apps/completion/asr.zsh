#compdef asr
# `asr complete` lists the possible next words. If it lists none, the shell offers file names.
local -a candidates=(${(f)"$(asr complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (($#candidates)); then compadd -a candidates; else _files; fi
