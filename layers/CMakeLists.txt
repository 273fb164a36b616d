asr_library(layers
  SOURCES src/attention.cpp src/convolution.cpp src/dropout.cpp src/gather.cpp src/linear.cpp src/lstm.cpp
          src/masking.cpp src/normalization.cpp src/parameters.cpp src/pointwise.cpp
  USES kernels)
