# A toolchain file: builds for WebAssembly with SIMD, with Debian's clang 19 and wasi-libc.

set(CMAKE_SYSTEM_NAME WASI)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
# Older versions of CMake do not know the system.
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_C_COMPILER_TARGET wasm32-wasi)
set(CMAKE_C_FLAGS_INIT "-msimd128 -mbulk-memory -mnontrapping-fptoint")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(TOKENLOOM_BUNDLE ON CACHE BOOL "")
set(TOKENLOOM_COMMAND OFF CACHE BOOL "")
set(TOKENLOOM_DOWNLOADS OFF CACHE BOOL "")
