# With ccache, a second clone or a moved checkout compiles only what differs.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    cmake_path(SET checkout NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
    # Without this sloppiness, ccache takes no file that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${checkout} CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
    # Clang would refuse a cached header whose sources have newer times.
    add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()
