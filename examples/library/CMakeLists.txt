cmake_minimum_required(VERSION 3.25)
project(tiny_network LANGUAGES CXX)

find_package(asr REQUIRED)

add_executable(tiny_network tiny_network.cpp)
target_link_libraries(tiny_network PRIVATE asr::asr)
