# Builds the examples against an installed tokenloom.
cmake_minimum_required(VERSION 3.16)
project(tokenloom_examples LANGUAGES C)

find_package(tokenloom 0.1 REQUIRED)

add_executable(generate generate.c)
target_link_libraries(generate PRIVATE tokenloom::tokenloom)

add_executable(guide guide.c)
target_link_libraries(guide PRIVATE tokenloom::static)
