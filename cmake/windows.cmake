# What the library and the command need on Windows.

set(base ${PROJECT_SOURCE_DIR}/src/base/windows)
set(cli ${PROJECT_SOURCE_DIR}/apps/cli/windows)

# scripts/lint reads these two lines. The second is for src/base alone.
set(defines _CRT_RAND_S _FILE_OFFSET_BITS=64 _POSIX _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN)
set(base_defines _POSIX_THREAD_SAFE_FUNCTIONS)

function(adapt_to_windows target)
  target_compile_definitions(${target} PRIVATE ${defines})
  # GCC would check formats against Microsoft's printf, though MinGW's own is called.
  target_compile_options(${target} PRIVATE -Wno-format "SHELL:-include ${base}/library.h")
endfunction()

adapt_to_windows(tokenloom_objects)
# GCC spills AVX registers with aligned moves, but cannot align the stack for them here (bug 54412).
target_compile_options(tokenloom_objects PRIVATE -Wa,-muse-unaligned-vector-move)
file(GLOB files ${base}/*.c src/base/*.c)
set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "-include;${base}/files.h"
                                                COMPILE_DEFINITIONS "${base_defines}")

# -static leaves the results in need of no DLL but those of Windows.
file(GENERATE OUTPUT exports.map CONTENT "{ global: tl_*; local: *; };\n")
target_link_options(tokenloom_shared PRIVATE -static -Wl,--version-script=exports.map)

# Joining the objects, as on Linux, would damage their unwind tables, which longjmp reads. So the
# archive's inner names get a prefix instead, and cannot clash with a program's own.
if(TOKENLOOM_BUNDLE)
  target_sources(tokenloom_static PRIVATE $<TARGET_OBJECTS:bundled_jansson>
                                          $<TARGET_OBJECTS:bundled_text>)
endif()
add_custom_command(
  TARGET tokenloom_static POST_BUILD
  COMMAND ${CMAKE_NM} --extern-only --defined-only --just-symbols $<TARGET_FILE:tokenloom_static> |
          sed -e /^tl_/d -e "s/.*/& tl__&/" | sort -u > inner_names.txt
  COMMAND ${CMAKE_OBJCOPY} --redefine-syms=inner_names.txt $<TARGET_FILE:tokenloom_static>
  VERBATIM)

if(TOKENLOOM_COMMAND)
  enable_language(RC)
  # The library keeps its inner names to itself, so the command has its own copy of these.
  add_library(posix OBJECT ${base}/descriptors.c ${base}/library.c ${base}/paths.c ${base}/times.c)
  adapt_to_windows(posix)
  target_include_directories(posix PUBLIC ${base} PRIVATE src)
  add_library(manifest OBJECT ${cli}/tokenloom.rc)

  adapt_to_windows(tokenloom)
  target_include_directories(tokenloom PRIVATE ${cli})
  target_compile_options(tokenloom PRIVATE "SHELL:-include ${base}/files.h"
                                           "SHELL:-include ${cli}/surroundings.h")
  target_link_libraries(tokenloom PRIVATE posix manifest)
  # The limits on nesting are made for the 8 MiB of stack that Linux gives.
  target_link_options(tokenloom PRIVATE -static -Wl,--stack,0x800000)
endif()
