# The WebAssembly module, and beside it in site/ the JavaScript and the playground.

# The first is for setjmp. The second is because clang, unlike GCC, warns of fields left at zero.
target_compile_options(tokenloom_objects PRIVATE "SHELL:-mllvm -wasm-enable-sjlj"
                                                 -Wno-missing-field-initializers)

# The module exports what the JavaScript calls, and the linker drops the rest.
file(GLOB scripts CONFIGURE_DEPENDS web/module/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
set(exports "")
foreach(script ${scripts})
  file(READ ${script} text)
  string(REGEX MATCHALL "[^a-zA-Z]c\\.[a-z_]+" names "${text}")
  list(TRANSFORM names REPLACE "^.c\\." "LINKER:--export=")
  list(APPEND exports ${names})
endforeach()

set(site ${PROJECT_BINARY_DIR}/site)
add_executable(tokenloom_wasm web/module/bridge.c)
set_target_properties(tokenloom_wasm PROPERTIES OUTPUT_NAME tokenloom SUFFIX .wasm
                                                RUNTIME_OUTPUT_DIRECTORY ${site}/module)
target_link_libraries(tokenloom_wasm PRIVATE tokenloom_static)
# The stack is as large as a native one. It lies first, so that an overflow traps.
target_link_options(tokenloom_wasm PRIVATE -mexec-model=reactor ${exports}
                    LINKER:-z,stack-size=8388608,--stack-first,--strip-all)

file(GLOB page CONFIGURE_DEPENDS web/playground/*)
foreach(source ${scripts} ${page} ${PROJECT_SOURCE_DIR}/web/package.json)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/web ${source})
  configure_file(${source} ${site}/${name} COPYONLY)
endforeach()
