# Installs the command, both libraries, the headers, and the files that pkg-config and CMake read.
# Those name no absolute path of ours, so the prefix can be chosen at install time or moved later.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(tokenloom_shared PROPERTIES EXPORT_NAME tokenloom VERSION ${PROJECT_VERSION}
                                                  SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(tokenloom_static PROPERTIES EXPORT_NAME static)

# Plain flags, unlike required packages, do not make a user of the shared library install the
# headers of these, nor a user of the static one all that libcurl itself is made of.
set(static_flags ${JANSSON_LDFLAGS} ${TEXT_LDFLAGS} ${HUB_LDFLAGS} -lpthread -lm)
if(vulkan_found)
  list(APPEND static_flags -ldl)
endif()
list(REMOVE_DUPLICATES static_flags)
foreach(flag ${static_flags})
  target_link_libraries(tokenloom_static INTERFACE $<INSTALL_INTERFACE:${flag}>)
endforeach()

if(TOKENLOOM_COMMAND)
  install(TARGETS tokenloom)
endif()

# The command prints these itself, so only a build that can run it has them.
function(install_printed name folder)
  set(file ${PROJECT_BINARY_DIR}/printed/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
  add_custom_command(TARGET tokenloom POST_BUILD COMMAND tokenloom ${ARGN} > ${file} VERBATIM)
  install(FILES ${file} DESTINATION ${folder})
endfunction()
if(TOKENLOOM_COMMAND AND NOT CMAKE_CROSSCOMPILING)
  install_printed(tokenloom.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  install_printed(tokenloom ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
  install_printed(tokenloom.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
endif()
install(TARGETS tokenloom_shared tokenloom_static EXPORT tokenloom
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tokenloom TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tokenloom)
install(EXPORT tokenloom NAMESPACE tokenloom:: FILE tokenloom-config.cmake DESTINATION ${package})
write_basic_package_version_file(tokenloom-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tokenloom-config-version.cmake DESTINATION ${package})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " static_flags)
configure_file(cmake/tokenloom.pc.in tokenloom.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tokenloom.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
