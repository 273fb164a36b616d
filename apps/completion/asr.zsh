#compdef asr
# The program lists what may come next. Where it lists nothing, file names are offered.
local -a candidates=(${(f)"$(asr complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (($#candidates)); then compadd -a candidates; else _files; fi
