# Highway makes each of these files include itself, so they cannot join the unity build.
set(highway_sources
  src/cpu/attention.cpp src/cpu/ctc.cpp src/cpu/depthwise.cpp src/cpu/glu.cpp src/cpu/group_norm.cpp
  src/cpu/grouped.cpp src/cpu/joint.cpp src/cpu/layer_norm.cpp src/cpu/log_mel.cpp src/cpu/log_softmax.cpp
  src/cpu/lstm_cell.cpp src/cpu/optimizer.cpp src/cpu/pointwise.cpp src/cpu/pruning.cpp src/cpu/rows.cpp
  src/cpu/tdt.cpp src/cpu/transducer.cpp src/cpu/batch_norm.cpp src/cpu/depthwise_2d.cpp
  src/cpu/cached_attention.cpp src/cpu/next_token.cpp src/cpu/widen.cpp src/cpu/first_convolution.cpp
  src/cpu/int8/attention.cpp src/cpu/int8/cross_attention.cpp src/cpu/int8/gemm.cpp src/cpu/int8/head.cpp
  src/cpu/int8/quantize.cpp)
# These inner loops were tuned as separate translation units, so they stay out of the unity build.
set(tuned_sources
  src/cpu/gemm/avx512_rounding.cpp src/cpu/gemm/micro_kernel_avx2.cpp src/cpu/gemm/micro_kernel_avx512.cpp)
set_source_files_properties(${highway_sources} ${tuned_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

asr_library(kernels
  SOURCES src/back_end.cpp src/diagnosis.cpp src/parallel.cpp ${highway_sources} ${tuned_sources}
          src/cpu/convolution.cpp src/cpu/gather.cpp src/cpu/linear.cpp src/cpu/low_rank.cpp src/cpu/lstm_backward.cpp
          src/cpu/lstm_forward.cpp src/cpu/lstm_layout.cpp src/cpu/masking.cpp
          src/cpu/gemm/operands.cpp src/cpu/gemm/panel_gemm.cpp src/cpu/gemm/matmul.cpp
          src/cpu/int8/vnni.cpp src/cpu/rotary.cpp src/cpu/spin_control.cpp src/cpu/team.cpp src/cpu/weight_norm.cpp
  USES core
  LINKS hwy::hwy OpenMP::OpenMP_CXX)

if(ASR_ONEDNN)
  target_sources(asr_kernels PRIVATE src/cpu/gemm/library_gemm_onednn.cpp)
  target_link_libraries(asr_kernels PRIVATE asr::onednn)
else()
  find_package(Eigen3 REQUIRED NO_MODULE)
  target_sources(asr_kernels PRIVATE src/cpu/gemm/library_gemm_eigen.cpp)
  target_link_libraries(asr_kernels PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
endif()

if(ASR_WITH_CUDA)
  target_sources(asr_kernels PRIVATE
    src/cuda/convolution.cpp src/cuda/convolution_plan.cpp src/cuda/diagnosis.cpp src/cuda/gpu.cpp
    src/cuda/libraries.cpp src/cuda/linear.cpp src/cuda/lstm.cpp src/cuda/lstm_plan.cpp src/cuda/matmul.cpp
    src/cuda/shared_library.cpp)
  asr_cuda_sources(asr_kernels attention
    src/cuda/attention.cu src/cuda/attention_mma.cu src/cuda/attention_relative.cu src/cuda/attention_relative_mma.cu
    src/cuda/attention_relative_simt.cu src/cuda/attention_simt.cu)
  asr_cuda_sources(asr_kernels kernels
    src/cuda/batch_norm.cu src/cuda/cached_attention.cu src/cuda/halving_depthwise.cu src/cuda/next_token.cu
    src/cuda/column_sums.cu src/cuda/ctc.cu src/cuda/depthwise.cu src/cuda/first_convolution.cu src/cuda/fused_norm.cu
    src/cuda/gather.cu src/cuda/glu.cu src/cuda/greedy.cu src/cuda/lstm_search.cu
    src/cuda/group_norm.cu src/cuda/joint.cu src/cuda/masking.cu
    src/cuda/normalization.cu src/cuda/optimizer.cu src/cuda/pointwise.cu src/cuda/pruning.cu src/cuda/rotary.cu
    src/cuda/staging.cu src/cuda/tdt.cu src/cuda/transducer.cu src/cuda/weight_norm.cu)
endif()

# SVE and RVV are off because sizeless vectors cannot be struct members. SSSE3 is not worth its compile time.
target_compile_definitions(asr_kernels PUBLIC
  "$<BUILD_INTERFACE:HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)>")
# No implicit fused multiply-add (FMA): a loop's scalar tail must round exactly as its vector body does.
target_compile_options(asr_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
