# With ccache, a second clone or a moved checkout compiles only what differs.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    cmake_path(SET checkout NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${checkout} ${CCACHE})
endif()
