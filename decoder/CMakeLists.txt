asr_library(decoder SOURCES src/error_rate.cpp src/greedy.cpp USES kernels)
