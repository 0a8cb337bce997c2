# The files of src/base and apps/cli are written for POSIX. A system that needs others keeps them in
# a folder of its own there, named after CMAKE_SYSTEM_NAME in lower case.

string(TOLOWER ${CMAKE_SYSTEM_NAME} platform)

# Drops the files of other systems from the list. FOLDER/SYSTEM/NAME.c takes the place of
# FOLDER/NAME.c, if there is one.
function(choose_platform_sources list folder)
  list(FILTER ${list} EXCLUDE REGEX "/${folder}/(wasi|windows)/[^/]+$")
  file(GLOB own CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/${platform}/*.c)
  foreach(source ${own})
    get_filename_component(name ${source} NAME)
    list(REMOVE_ITEM ${list} ${PROJECT_SOURCE_DIR}/${folder}/${name})
  endforeach()
  set(${list} ${${list}} ${own} PARENT_SCOPE)
endfunction()
