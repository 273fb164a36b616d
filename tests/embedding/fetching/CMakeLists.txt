cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(asr GIT_REPOSITORY ${ASR_URL} GIT_TAG main)
FetchContent_MakeAvailable(asr)

add_executable(threads threads.cpp)
target_link_libraries(threads PRIVATE asr::asr)
