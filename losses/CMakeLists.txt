asr_library(losses SOURCES src/ctc.cpp USES kernels)
