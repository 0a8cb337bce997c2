# The command and the examples. They see the public headers only.

file(GLOB sources CONFIGURE_DEPENDS apps/cli/*.c)
add_executable(tokenloom ${sources})
target_link_libraries(tokenloom PRIVATE tokenloom_static PkgConfig::JANSSON PkgConfig::EDIT)

file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE tokenloom_static)
endforeach()
