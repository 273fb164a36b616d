asr_library(losses SOURCES src/ctc.cpp src/packed_lattices.cpp src/padded_labels.cpp src/transducer.cpp USES kernels)
