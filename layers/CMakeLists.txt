asr_library(layers
  SOURCES src/attention.cpp src/batch_norm.cpp src/convolution.cpp src/dropout.cpp src/fused_norm.cpp src/gather.cpp
          src/kv_cache.cpp src/linear.cpp src/lstm.cpp src/masking.cpp src/normalization.cpp src/operands.cpp src/parameters.cpp
          src/pointwise.cpp src/relative_positions.cpp src/rotary.cpp src/self_attention.cpp src/weight.cpp
  USES kernels)
