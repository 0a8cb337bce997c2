cmake_minimum_required(VERSION 3.16)
project(tokenloom VERSION 0.1.0 LANGUAGES C)

option(TOKENLOOM_TESTS "Build the C tests" OFF)
option(TOKENLOOM_WERROR "Treat warnings as errors" OFF)
set(TOKENLOOM_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Equal bits on every machine need every multiplication and addition rounded as written.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes)
add_compile_definitions(_GNU_SOURCE)
if(TOKENLOOM_WERROR)
  add_compile_options(-Werror)
endif()
if(TOKENLOOM_SANITIZE)
  add_compile_options(-fsanitize=${TOKENLOOM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TOKENLOOM_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(TEXT REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc)
pkg_check_modules(HUB REQUIRED IMPORTED_TARGET libcurl nettle)

include(cmake/library.cmake)
include(cmake/programs.cmake)
if(TOKENLOOM_TESTS)
  enable_testing()
  include(cmake/tests.cmake)
endif()
