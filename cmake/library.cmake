# The library, static and shared, from every file of src/.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
choose_platform_sources(sources src/base)
choose_gpu_sources(sources)
if(TOKENLOOM_DOWNLOADS)
  list(FILTER sources EXCLUDE REGEX "src/hub/no_downloads\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "src/hub/(blob|http)\\.c$")
endif()

# Only a kernel folder is compiled for its instruction set, so the binary starts on any CPU.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  foreach(isa avx2 avx512)
    file(GLOB files src/kernels/${isa}/*.c)
    set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "${${isa}_flags}")
  endforeach()
else()
  list(FILTER sources EXCLUDE REGEX "src/kernels/avx")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Plain char is signed on x86, where all the tests run.
  add_compile_options(-fsigned-char)
  # GCC's scheduling before register allocation hoists loads until the tiles spill.
  set(neon_flags $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns> -march=armv8.2-a+dotprod)
  set_source_files_properties(src/kernels/neon/kernels.c PROPERTIES COMPILE_OPTIONS "${neon_flags}")
  set_source_files_properties(src/kernels/neon/i8mm.c PROPERTIES COMPILE_OPTIONS
                                                                 "${neon_flags}+i8mm")
else()
  list(FILTER sources EXCLUDE REGEX "src/kernels/neon")
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "wasm32")
  list(FILTER sources EXCLUDE REGEX "src/kernels/wasm")
endif()

add_library(tokenloom_objects OBJECT ${sources})
target_include_directories(tokenloom_objects PRIVATE include src)
# A system's folder may also stand in for headers that its C library lacks.
if(EXISTS ${PROJECT_SOURCE_DIR}/src/base/${platform})
  target_include_directories(tokenloom_objects BEFORE PRIVATE src/base/${platform})
endif()
target_compile_definitions(tokenloom_objects PRIVATE TOKENLOOM_VERSION="${PROJECT_VERSION}")
target_link_libraries(tokenloom_objects PRIVATE ${dependencies})

if(TOKENLOOM_BUNDLE)
  set(bundled $<TARGET_FILE:bundled_jansson> $<TARGET_FILE:bundled_text>)
endif()
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # An archive does not hide names as a shared library does. So the objects are joined into one, in
  # which all but the public names become local and cannot clash with a program's own.
  add_custom_command(
    OUTPUT tokenloom.o
    COMMAND ${CMAKE_LINKER} -r -o tokenloom.o $<TARGET_OBJECTS:tokenloom_objects> ${bundled}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden tokenloom.o
    DEPENDS tokenloom_objects $<TARGET_OBJECTS:tokenloom_objects> ${bundled}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(tokenloom_static STATIC tokenloom.o)
else()
  add_library(tokenloom_static STATIC $<TARGET_OBJECTS:tokenloom_objects>)
endif()

set(libraries tokenloom_static)
if(NOT platform STREQUAL "wasi")
  add_library(tokenloom_shared SHARED $<TARGET_OBJECTS:tokenloom_objects>)
  list(APPEND libraries tokenloom_shared)
endif()
foreach(library ${libraries})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tokenloom LINKER_LANGUAGE C)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${dependencies}>")
endforeach()
