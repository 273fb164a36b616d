# Warnings and sanitizers, for everything that this project compiles.
function(asr_compile_options target)
  set(warnings -Wall -Wextra -Wshadow -Wnon-virtual-dtor
    # Argument structs are filled by designated initialisers that leave optional fields out.
    -Wno-missing-field-initializers
    $<$<BOOL:${ASR_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 wrongly warns of overlapping copies whenever a literal is assigned to a std::string.
    list(APPEND warnings -Wno-restrict)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
    # In a unity build, g++ treats the included sources as headers, and warns about their anonymous
    # namespaces.
    list(APPEND warnings -Wno-subobject-linkage)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
  if(ASR_SANITIZE)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address;-fsanitize=undefined;-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    # Optimising sanitized code takes longer than running it, so only the compute-heavy libraries are
    # optimised.
    if(NOT target MATCHES "^asr_(core|kernels|data|decoder|selftest|simulated_gpu)$")
      target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
    endif()
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
  if(ASR_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# asr_library(<folder> SOURCES ... [USES <folders>] [LINKS <third-party targets>])
#
# One static library, asr::<folder>. It sees the headers of the folders in USES and no others:
#   include/   public, installed and kept compatible
#   internal/  shared with the folders above it, never installed
#   src/       private
function(asr_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES;LINKS" ${ARGN})
  set(target asr_${name})
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(${target} STATIC ${arg_SOURCES})
  # asr::models is the name that users link for Recognizer: see inference/CMakeLists.txt.
  string(REGEX REPLACE "^models$" "model_definitions" exported ${name})
  add_library(asr::${exported} ALIAS ${target})
  # Collects the libraries that this one uses, directly or not, in dependency order.
  set(all_used "")
  foreach(folder ${arg_USES})
    get_target_property(indirect asr_${folder} ASR_USES)
    list(APPEND all_used ${indirect} ${folder})
  endforeach()
  list(REMOVE_DUPLICATES all_used)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported} ASR_USES "${all_used}")
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${here}/include> $<BUILD_INTERFACE:${here}/internal>
    PRIVATE ${here}/src)
  list(TRANSFORM arg_USES PREPEND asr_)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE fmt::fmt ${arg_LINKS})
  asr_compile_options(${target})
  # A parent project that embeds this one builds only the libraries that it links.
  if(NOT ASR_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# nlohmann_json is header-only, so users of the installed libraries do not need it.
find_package(nlohmann_json REQUIRED)
set(ASR_JSON $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# protozero reads and writes protocol buffers. It is header-only too, and has no CMake package.
find_path(ASR_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
add_library(protozero::protozero INTERFACE IMPORTED)
target_include_directories(protozero::protozero INTERFACE ${ASR_PROTOZERO_INCLUDE_DIR})
set(ASR_PROTOZERO $<BUILD_INTERFACE:protozero::protozero>)
