# One program and one ctest entry for each tests/FOLDER/test_NAME.c, called FOLDER_NAME.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The support library carries the library's objects, whose inner names the tests call.
file(GLOB support CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${support} $<TARGET_OBJECTS:tokenloom_objects>)
target_include_directories(test_support PUBLIC include src tests)
target_compile_definitions(test_support PUBLIC FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA ${dependencies})

file(GLOB tests CONFIGURE_DEPENDS tests/*/test_*.c)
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
