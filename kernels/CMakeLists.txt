asr_library(kernels
  SOURCES src/parallel.cpp
          src/cpu/convolution.cpp src/cpu/ctc.cpp src/cpu/layer_norm.cpp src/cpu/log_mel.cpp
          src/cpu/log_softmax.cpp src/cpu/lstm_backward.cpp src/cpu/lstm_cell.cpp src/cpu/lstm_forward.cpp
          src/cpu/lstm_layout.cpp src/cpu/onednn.cpp src/cpu/operands.cpp src/cpu/optimizer.cpp
          src/cpu/pointwise.cpp src/cpu/product.cpp src/cpu/rows.cpp src/cpu/team.cpp
  USES core
  LINKS asr::onednn hwy::hwy OpenMP::OpenMP_CXX)

# Sizeless vectors cannot be members of a struct, and SSSE3 is not worth its compile time.
target_compile_definitions(asr_kernels PUBLIC
  "$<BUILD_INTERFACE:HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)>")
# No fused multiply-add unless the source asks for one: a vector's tail must round as its body does.
target_compile_options(asr_kernels PRIVATE -ffp-contract=off)
