asr_library(layers
  SOURCES src/convolution.cpp src/gather.cpp src/linear.cpp src/lstm.cpp src/normalization.cpp
          src/parameters.cpp src/pointwise.cpp
  USES kernels)
