# The presets are ordinary architecture files, compiled in.
set(ASR_PRESETS "")
foreach(name ds2-small ds2-stream ds2 rnnt-small rnnt-stream rnnt-large tdt-small conformer-small conformer
        conformer-rnnt deepspeech)
  file(READ presets/${name}.toml text)
  string(APPEND ASR_PRESETS "Preset{\"${name}\", R\"toml(${text})toml\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS presets/${name}.toml)
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "@ASR_PRESETS@" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(models SOURCES ${sources} USES layers decoder data LINKS ${ASR_JSON})
target_include_directories(asr_models PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
