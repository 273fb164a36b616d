asr_library(losses
  SOURCES src/cross_entropy.cpp src/ctc.cpp src/packed_lattices.cpp src/padded_labels.cpp src/transducer.cpp
  USES kernels)
