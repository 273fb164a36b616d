cmake_minimum_required(VERSION 3.25)
project(transcribe LANGUAGES C)

find_package(asr REQUIRED)

add_executable(transcribe transcribe.c)
target_link_libraries(transcribe PRIVATE asr::capi)
