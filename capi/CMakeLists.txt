asr_library(capi SOURCES src/context.cpp src/losses.cpp src/model.cpp src/status.cpp src/stream.cpp src/transcript.cpp
  USES inference losses)
target_compile_definitions(asr_capi PRIVATE ASR_VERSION="${PROJECT_VERSION}")
