cmake_minimum_required(VERSION 3.25)
project(core_only LANGUAGES CXX)

find_package(asr REQUIRED COMPONENTS core)

add_executable(core_only main.cpp)
target_link_libraries(core_only PRIVATE asr::core)
