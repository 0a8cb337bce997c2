# One program and one ctest entry for each tests/FOLDER/test_NAME.c, called FOLDER_NAME.

require_packages(CMOCKA cmocka)

# The support library carries the library's objects, whose inner names the tests call.
file(GLOB support CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${support} $<TARGET_OBJECTS:tokenloom_objects>)
target_include_directories(test_support PUBLIC include src tests)
target_compile_definitions(test_support PUBLIC FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA ${dependencies})

file(GLOB tests CONFIGURE_DEPENDS tests/*/test_*.c)
if(NOT vulkan_found)
  list(FILTER tests EXCLUDE REGEX "tests/gpu/[^/]+$")
endif()
foreach(source ${tests})
  string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)\\.c$" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(kernels_kernels PRIVATE tests/kernels/emulated_avx512.c)
  target_sources(kernels_gradients PRIVATE tests/kernels/emulated_gradients.c)
  set_source_files_properties(tests/kernels/emulated_avx512.c tests/kernels/emulated_gradients.c
                              PROPERTIES
                              COMPILE_OPTIONS "${avx2_flags};-O1;-Wno-psabi;-fno-sanitize=all")
endif()

# Tests with the label gpu run under the validation layer, and fail on any word from it. Some are
# other tests again with their engines on the GPU; those too slow in software need `ctest -C card`.
if(vulkan_found)
  set(on_gpu gpu_engine gpu_shaders gpu_validation)
  set(card_only decode_adapters decode_drafts decode_guided decode_medusa decode_memory
                decode_policies decode_prefixes decode_scheduler decode_strategies model_forward)
  foreach(name model_reference decode_policy_reference ${card_only})
    set(when "")
    if(name IN_LIST card_only)
      set(when CONFIGURATIONS card)
    endif()
    add_test(NAME gpu_${name} ${when}
             COMMAND ${CMAKE_COMMAND} -E env TOKENLOOM_TEST_DEVICE=vulkan $<TARGET_FILE:${name}>)
    list(APPEND on_gpu gpu_${name})
  endforeach()
  set(layer VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
  set_tests_properties(${on_gpu} PROPERTIES LABELS gpu ENVIRONMENT "${layer}" TIMEOUT 1800
                                            FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
  set_tests_properties(gpu_validation PROPERTIES FAIL_REGULAR_EXPRESSION ""
                                                 PASS_REGULAR_EXPRESSION "VUID-vkDestroyDevice")
endif()
