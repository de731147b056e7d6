# The program finds its parts relative to itself, so the layout is the same under any prefix.
set(desktop ${PROJECT_SOURCE_DIR}/resources/desktop/org.blindspot.Blindspot)
set(generated ${PROJECT_BINARY_DIR}/share)

add_custom_command(
    OUTPUT ${generated}/blindspot.1 ${generated}/blindspot.bash
    COMMAND blindspot --print-man-page > ${generated}/blindspot.1
    COMMAND blindspot --print-bash-completion > ${generated}/blindspot.bash
    DEPENDS blindspot)
add_custom_target(manual ALL DEPENDS ${generated}/blindspot.1 ${generated}/blindspot.bash)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set_property(TARGET blindspot-worker APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib/blindspot)
install(TARGETS blindspot blindspot-worker RUNTIME DESTINATION bin)
if(BLINDSPOT_WINDOW)
    install(TARGETS blindspot-window RUNTIME DESTINATION bin)
endif()
if(TARGET blindspot-cuda)
    install(TARGETS blindspot-cuda LIBRARY DESTINATION lib/blindspot)
endif()
install(DIRECTORY resources/demo DESTINATION share/blindspot)
install(DIRECTORY tools/exporter tools/python DESTINATION share/blindspot
    PATTERN __pycache__ EXCLUDE PATTERN .*_cache EXCLUDE PATTERN build EXCLUDE PATTERN *.egg-info EXCLUDE)
install(FILES ${desktop}.desktop DESTINATION share/applications)
install(FILES ${desktop}.metainfo.xml DESTINATION share/metainfo)
install(FILES ${desktop}.xml DESTINATION share/mime/packages)
install(FILES resources/icons/blindspot.png DESTINATION share/icons/hicolor/128x128/apps)
install(FILES ${generated}/blindspot.1 DESTINATION share/man/man1)
install(FILES ${generated}/blindspot.bash DESTINATION share/bash-completion/completions RENAME blindspot)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/blindspot)
install(DIRECTORY docs DESTINATION share/doc/blindspot)

# A build runs with the PyTorch that it was made with. An installation gets a copy of what the CPU needs of that, so
# that it outlives the checkout. The package has no copy: those libraries are not ours to hand out.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/blindspot)
file(CREATE_LINK ${torch_root} ${PROJECT_BINARY_DIR}/lib/blindspot/built-with SYMBOLIC)
install(FILES ${torch_root}/version.py DESTINATION lib/blindspot/torch COMPONENT libtorch)
install(CODE "set(library [[${torch_root}/lib/libtorch_cpu.so]])" COMPONENT libtorch)
install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES "${library}" RESOLVED_DEPENDENCIES_VAR needed
        CONFLICTING_DEPENDENCIES_PREFIX ignored POST_EXCLUDE_REGEXES "^(/usr)?/lib(64|/[^/]*-linux-gnu)?/[^/]*$")
    file(INSTALL "${library}" ${needed} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/blindspot/torch/lib" FOLLOW_SYMLINK_CHAIN)
]] COMPONENT libtorch)

# An installation must outlive the cache too, so it gets conda-forge's libraries for itself. A package is built on
# the system's.
if(BLINDSPOT_CONDA_PREFIX)
    install(CODE "set(python [[${BLINDSPOT_PYTHON}]])\nset(checkout [[${PROJECT_SOURCE_DIR}]])")
    install(CODE [[
        if(NOT "$ENV{DESTDIR}" STREQUAL "")
            message(FATAL_ERROR "conda-forge's libraries work only where they are installed. Use --prefix, not DESTDIR.")
        endif()
        get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
        execute_process(COMMAND "${python}" -m tools.setup.conda "${prefix}/lib/blindspot/libraries" libraries
            WORKING_DIRECTORY "${checkout}" COMMAND_ERROR_IS_FATAL ANY)
    ]])
    file(REMOVE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
    return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME blindspot)
set(CPACK_PACKAGE_CONTACT "The Blindspot project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Find out how robust a multi-camera perception model is")
set(CPACK_PACKAGE_DESCRIPTION "Running a model needs PyTorch ${torch_release}; 'blindspot libtorch' says how to provide it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL program)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${torch_root}/lib)
if(BLINDSPOT_WINDOW)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-venv, openssh-client")
include(CPack)
