# The tests that feed the library bad input (tests/fuzz) and refuse it memory (tests/memory).

# The linker sends each call of NAME to __wrap_NAME.
function(wrap_functions target)
  foreach(name ${ARGN})
    target_link_options(${target} INTERFACE LINKER:--wrap=${name})
  endforeach()
endfunction()

# As objects these come before the library, and so take the place of its arena.
add_library(exact_memory OBJECT tests/fuzz/exact_arena.c tests/fuzz/exact_mappings.c)
target_link_libraries(exact_memory PUBLIC test_support)
wrap_functions(exact_memory file_map file_unmap file_drop_pages region_allocate region_free)

add_library(failing_memory OBJECT tests/memory/failing.c tests/memory/sweep.c)
target_link_libraries(failing_memory PUBLIC test_support)
wrap_functions(failing_memory malloc calloc realloc aligned_alloc posix_memalign strdup strndup mmap
               pcre2_compile_8 pcre2_compile_context_create_8 pcre2_match_context_create_8
               pcre2_match_data_create_8 json_loadb json_loads)
foreach(test memory_engine memory_text)
  target_link_libraries(${test} PRIVATE failing_memory exact_memory)
endforeach()

# The command lists these already, and clang-tidy mistakes every va_list of a file listed twice.
file(GLOB sources CONFIGURE_DEPENDS apps/server/openai/*.c)
add_library(fuzzed_protocol OBJECT ${sources})
target_include_directories(fuzzed_protocol PUBLIC apps/server)
target_link_libraries(fuzzed_protocol PRIVATE test_support)
set_target_properties(fuzzed_protocol PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/*.c tests/fuzz/targets/*.c)
list(FILTER sources EXCLUDE REGEX "/(fuzzer|(exact|test)_[^/]+)\\.c$")
add_library(fuzz_targets OBJECT ${sources})
target_compile_definitions(fuzz_targets PUBLIC FUZZ_FOLDER="${PROJECT_SOURCE_DIR}/tests/fuzz")
target_link_libraries(fuzz_targets PUBLIC test_support fuzzed_protocol)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets fuzzed_protocol exact_memory)

if(TOKENLOOM_SANITIZE MATCHES "fuzzer-no-link")
  # With counters and checks in them, clang takes over ten minutes for one file of tuned kernels.
  # The targets run the scalar ones.
  file(GLOB tuned src/kernels/*/*.c)
  set_property(SOURCE ${tuned} APPEND PROPERTY COMPILE_OPTIONS -O1 -fno-sanitize=all)
  add_executable(fuzzer tests/fuzz/fuzzer.c)
  target_link_libraries(fuzzer PRIVATE fuzz_targets fuzzed_protocol exact_memory)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
