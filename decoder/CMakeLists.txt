asr_library(decoder SOURCES src/ctc_search.cpp src/error_rate.cpp src/path.cpp src/transducer_search.cpp USES kernels)
