cmake_minimum_required(VERSION 3.25)
project(new_layer LANGUAGES CXX)

find_package(asr REQUIRED)

add_executable(new_layer new_layer.cpp)
target_link_libraries(new_layer PRIVATE asr::train)
