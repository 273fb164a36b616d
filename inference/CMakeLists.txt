file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(inference SOURCES ${sources} USES importers LINKS Threads::Threads ${ASR_JSON})

# Recognizer's header is installed as asr/models/recognizer.h, so users link it as asr::models.
add_library(asr_recognizer INTERFACE)
add_library(asr::models ALIAS asr_recognizer)
set_target_properties(asr_recognizer PROPERTIES EXPORT_NAME models)
target_link_libraries(asr_recognizer INTERFACE asr_inference)
