# The presets are ordinary architecture files, compiled in.
set(ASR_PRESETS "")
foreach(name ds2-small ds2-stream ds2 rnnt-small rnnt-stream rnnt-large conformer-small conformer conformer-rnnt deepspeech)
  file(READ presets/${name}.toml text)
  string(APPEND ASR_PRESETS "Preset{\"${name}\", R\"toml(${text})toml\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS presets/${name}.toml)
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "@ASR_PRESETS@" @ONLY)

asr_library(models
  SOURCES src/alignment_text.cpp src/architecture.cpp src/blocks.cpp src/decoder.cpp src/description.cpp src/encoding.cpp
          src/gpu_search.cpp src/joiner.cpp
          src/model.cpp src/network.cpp src/recognizer.cpp src/settings.cpp src/shared_model.cpp src/stored_model.cpp
          src/tensor_file.cpp src/transcriber.cpp src/transcriber_alignment.cpp src/transducer.cpp
          src/deepspeech/checkpoint.cpp src/deepspeech/export.cpp src/deepspeech/labels.cpp
          src/deepspeech/settings.cpp src/deepspeech/weights.cpp
          src/huggingface/digest.cpp src/huggingface/http.cpp src/huggingface/hub.cpp src/huggingface/json.cpp
          src/huggingface/partial_blob.cpp src/huggingface/repository.cpp src/huggingface/retry.cpp
          src/huggingface/safetensors.cpp
          src/streaming/encoder_stream.cpp src/streaming/listener.cpp src/streaming/stream.cpp
          src/tensorflow/checkpoint.cpp src/tensorflow/graph.cpp src/tensorflow/protobuf.cpp
          src/tensorflow/tensor_set.cpp
          src/wav2vec2/config.cpp src/wav2vec2/import.cpp src/wav2vec2/language_model.cpp src/wav2vec2/tokenizer.cpp
  USES layers decoder data
  LINKS tomlplusplus::tomlplusplus PkgConfig::asr_md ${CMAKE_DL_LIBS} ${ASR_JSON})
target_include_directories(asr_models PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Only its headers: the library is loaded when there is something to download.
pkg_check_modules(asr_curl REQUIRED libcurl>=7.58)
target_include_directories(asr_models SYSTEM PRIVATE ${asr_curl_INCLUDE_DIRS})
