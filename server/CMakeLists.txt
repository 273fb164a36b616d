find_path(ASR_BOOST_INCLUDE_DIR boost/beast.hpp REQUIRED)

# The page's files become string literals.
set(page_files "")
foreach(name index.html page.css page.js recorder.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} contents)
  string(APPEND page_files "PageFile{\"/${name}\", R\"asr_page(${contents})asr_page\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "@page_files@" @ONLY)

# What requests and replies say. It has no network code, so that it can be fuzzed.
file(GLOB sources CONFIGURE_DEPENDS src/protocol/*.cpp)
add_library(asr_protocol STATIC ${sources})
target_include_directories(asr_protocol PUBLIC src internal PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(asr_protocol PUBLIC asr::inference PRIVATE fmt::fmt ZLIB::ZLIB ${ASR_JSON})
asr_compile_options(asr_protocol)

file(GLOB sources CONFIGURE_DEPENDS src/transport/*.cpp)
add_library(asr_server STATIC ${sources})
target_include_directories(asr_server PUBLIC internal)
target_include_directories(asr_server SYSTEM PRIVATE ${ASR_BOOST_INCLUDE_DIR})
# Boost 1.74 does not detect C++20's coroutines with clang.
target_compile_definitions(asr_server PRIVATE BOOST_ASIO_NO_DEPRECATED
  BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE BOOST_ASIO_HAS_STD_INVOKE_RESULT)
target_link_libraries(asr_server PUBLIC asr::inference PRIVATE asr_protocol fmt::fmt Threads::Threads)
asr_compile_options(asr_server)
if(NOT ASR_SANITIZE)
  target_compile_options(asr_server PRIVATE -O1)  # Beast then compiles in half the time
endif()

if(ASR_INSTALL)
  install(FILES asr.service DESTINATION ${CMAKE_INSTALL_DATADIR}/asr)
endif()
