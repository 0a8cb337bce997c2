# jansson, PCRE2 and utf8proc as static libraries, built from source by the project's compiler, for
# systems that have no packages of them. Their own builds would probe for what a C11 compiler
# guarantees, and make programs that not every system can link.

set(TOKENLOOM_SOURCES "${PROJECT_BINARY_DIR}/sources"
    CACHE PATH "Where the sources of jansson, pcre2 and utf8proc are, or are fetched to")
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-sources ${TOKENLOOM_SOURCES} jansson
                        pcre2 utf8proc RESULT_VARIABLE failure)
if(failure)
  message(FATAL_ERROR "Cannot fetch jansson, pcre2 and utf8proc into ${TOKENLOOM_SOURCES}")
endif()

set(configured ${PROJECT_BINARY_DIR}/bundled)

function(add_bundled_library name headers)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${headers})
  target_compile_options(${name} PRIVATE -w)
endfunction()

function(add_jansson from)
  set(json_inline inline)
  set(json_have_long_long 1)
  set(json_have_localeconv 1)
  set(json_have_atomic_builtins 1)
  set(json_have_sync_builtins 1)
  configure_file(${from}/jansson_config.h.in ${configured}/jansson_config.h)
  file(GLOB files ${from}/*.c)
  add_bundled_library(bundled_jansson "${from};${configured}" ${files})
  file(GENERATE OUTPUT ${configured}/jansson_private_config.h CONTENT "")
  target_compile_definitions(
    bundled_jansson PRIVATE HAVE_STDINT_H HAVE_ATOMIC_BUILTINS INITIAL_HASHTABLE_ORDER=3
                            USE_URANDOM USE_WINDOWS_CRYPTOAPI)
endfunction()

function(add_text pcre2 utf8proc)
  configure_file(${pcre2}/pcre2.h.generic ${configured}/pcre2.h COPYONLY)
  configure_file(${pcre2}/config.h.generic ${configured}/pcre2/config.h COPYONLY)
  configure_file(${pcre2}/pcre2_chartables.c.dist ${configured}/pcre2/chartables.c COPYONLY)
  file(GLOB files ${pcre2}/pcre2_*.c)
  list(FILTER files EXCLUDE REGEX
       "_(dftables|fuzzsupport|jit_match|jit_misc|jit_test|printint|ucptables)\\.c$")
  add_bundled_library(bundled_text "${configured};${utf8proc}" ${files}
                      ${configured}/pcre2/chartables.c ${utf8proc}/utf8proc.c)
  target_include_directories(bundled_text PRIVATE ${configured}/pcre2 ${pcre2})
  target_compile_definitions(
    bundled_text
    PUBLIC PCRE2_STATIC UTF8PROC_STATIC
    PRIVATE HAVE_CONFIG_H HAVE_MEMMOVE PCRE2_CODE_UNIT_WIDTH=8 SUPPORT_PCRE2_8 SUPPORT_UNICODE)
  if(WIN32 AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_definitions(bundled_text PRIVATE SUPPORT_JIT)
  endif()
endfunction()

add_jansson(${TOKENLOOM_SOURCES}/jansson/src)
add_text(${TOKENLOOM_SOURCES}/pcre2/src ${TOKENLOOM_SOURCES}/utf8proc)
add_library(PkgConfig::JANSSON ALIAS bundled_jansson)
add_library(PkgConfig::TEXT ALIAS bundled_text)
