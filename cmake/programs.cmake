# The command and the examples. They see the public headers only.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS apps/*.c)
add_executable(tokenloom ${sources})
target_include_directories(tokenloom PRIVATE apps/server)
target_link_libraries(tokenloom PRIVATE tokenloom_static PkgConfig::JANSSON PkgConfig::EDIT
                                        PkgConfig::HTTP Threads::Threads)

file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE tokenloom_static)
endforeach()
