# The Vulkan back end needs the headers and glslc to build, and nothing to link.

set(vulkan_found OFF)
if(TOKENLOOM_VULKAN AND platform STREQUAL "linux" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  find_program(GLSLC glslc)
  include(CheckSymbolExists)
  if(NOT HAVE_VULKAN_1_3)
    unset(HAVE_VULKAN_1_3 CACHE) # so that headers installed later are found
  endif()
  check_symbol_exists(VK_API_VERSION_1_3 vulkan/vulkan_core.h HAVE_VULKAN_1_3)
  if(GLSLC AND HAVE_VULKAN_1_3)
    set(vulkan_found ON)
  endif()
endif()
if(NOT vulkan_found AND TOKENLOOM_VULKAN AND NOT TOKENLOOM_VULKAN STREQUAL "AUTO")
  message(FATAL_ERROR "TOKENLOOM_VULKAN needs 64-bit Linux, glslc and the headers of Vulkan 1.3")
endif()

# Leaves either the back end or its stand-in in the list, and adds the shaders as C initialisers.
function(choose_gpu_sources list)
  if(NOT vulkan_found)
    list(FILTER ${list} EXCLUDE REGEX "src/(gpu/[^/]+|base/dynamic)\\.c$")
    set(${list} ${${list}} ${PROJECT_SOURCE_DIR}/src/gpu/no_vulkan.c PARENT_SCOPE)
    return()
  endif()
  list(FILTER ${list} EXCLUDE REGEX "src/gpu/no_vulkan\\.c$")
  file(GLOB shaders CONFIGURE_DEPENDS src/gpu/shaders/*.comp)
  file(GLOB included CONFIGURE_DEPENDS src/gpu/shaders/*.glsl src/gpu/shaders/*.h)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/shaders)
  foreach(shader ${shaders})
    get_filename_component(name ${shader} NAME_WE)
    set(output ${PROJECT_BINARY_DIR}/shaders/${name}.inc)
    # Unoptimised, since that may reorder floats, and drivers optimise anyway.
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${GLSLC} --target-env=vulkan1.3 -O0 -Werror -mfmt=c -o ${output} ${shader}
      DEPENDS ${shader} ${included}
      VERBATIM)
    list(APPEND ${list} ${output})
  endforeach()
  set_source_files_properties(src/gpu/pipelines.c PROPERTIES INCLUDE_DIRECTORIES
                                                             ${PROJECT_BINARY_DIR}/shaders)
  set(${list} ${${list}} PARENT_SCOPE)
  set(dependencies ${dependencies} ${CMAKE_DL_LIBS} PARENT_SCOPE)
endfunction()
