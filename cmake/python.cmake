# What a wheel holds beside the package's sources: the library, the modules that follow from it, and
# the command. The package calls the library through cffi, so nothing is compiled against Python.

find_package(Python REQUIRED COMPONENTS Interpreter)

target_compile_definitions(tokenloom_objects PRIVATE TOKENLOOM_WHEEL)

set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_target(
  tokenloom_python
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/bindings/python/generate.py
          $<TARGET_FILE:tokenloom_shared> ${generated}
  DEPENDS tokenloom tokenloom_shared
  VERBATIM)

install(DIRECTORY ${generated}/ DESTINATION tokenloom COMPONENT python)
install(PROGRAMS $<TARGET_FILE:tokenloom_shared> DESTINATION tokenloom RENAME libtokenloom.so
        COMPONENT python)
install(TARGETS tokenloom DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
