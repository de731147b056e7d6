set(models ${CMAKE_CURRENT_BINARY_DIR}/models)

# Small exported models, each with the gradient that PyTorch's own autograd gives for it.
file(GLOB model_scripts CONFIGURE_DEPENDS models/*.py)
add_custom_command(
    OUTPUT ${models}/cases.json
    COMMAND ${BLINDSPOT_PYTHON} -m tests.models ${models}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${model_scripts}
    COMMENT "Exporting the test models")
add_custom_target(test_models ALL DEPENDS ${models}/cases.json)

# Preloaded, it makes every file system one that has no locks.
add_library(no_locks MODULE no_locks.cpp)
set_target_properties(no_locks PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(no_locks PRIVATE -fno-sanitize=all)
target_link_options(no_locks PRIVATE -fno-sanitize=all)
target_link_libraries(no_locks PRIVATE ${CMAKE_DL_LIBS})

# With this folder in LD_LIBRARY_PATH, the worker finds a stand-in for the CUDA module and for NVML.
set(stand_in ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cpp)
add_library(stand_in MODULE ${stand_in_sources})
set_target_properties(stand_in PROPERTIES OUTPUT_NAME blindspot-cuda LIBRARY_OUTPUT_DIRECTORY ${stand_in})
target_include_directories(stand_in PRIVATE . ${PROJECT_SOURCE_DIR}/backend)
target_link_libraries(stand_in PRIVATE libtorch nvml_header)
file(MAKE_DIRECTORY ${stand_in})
file(CREATE_LINK libblindspot-cuda.so ${stand_in}/libnvidia-ml.so.1 SYMBOLIC)

# No test reaches a real GPU, and one that names no device takes the CPU.
set(test_machine LD_LIBRARY_PATH=path_list_prepend:${stand_in} CUDA_VISIBLE_DEVICES=unset: BLINDSPOT_DEVICE=set:cpu)

add_library(suite_main OBJECT suite.cpp)
target_include_directories(suite_main PUBLIC .)
target_link_libraries(suite_main PUBLIC Qt6::Test)
target_compile_definitions(suite_main INTERFACE
    TEST_MODELS="${models}" SOURCE_ROOT="${PROJECT_SOURCE_DIR}" PYTHON="${BLINDSPOT_PYTHON}")

# One program for every FOLDER/test_NAME.cpp, each of which is the test FOLDER/NAME.
function(add_qt_tests program)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "FOLDERS;LIBRARIES;LAUNCHER;ENVIRONMENT")
    list(TRANSFORM ARG_FOLDERS APPEND /test_*.cpp)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARG_FOLDERS})
    add_executable(${program} ${sources})
    set_target_properties(${program} PROPERTIES AUTOMOC ON)
    target_link_libraries(${program} PRIVATE suite_main ${ARG_LIBRARIES})
    # Optimising a test takes longer than it saves.
    target_compile_options(${program} PRIVATE -Og)
    foreach(source ${sources})
        string(REGEX REPLACE "(.*)/test_(.*).cpp" "\\1/\\2" name ${source})
        add_test(NAME ${name} COMMAND ${ARG_LAUNCHER} $<TARGET_FILE:${program}> ${name})
        # The watchdog is only for a test that hangs. Qt 6.4 counts its five minutes from the first function, not from each.
        set_tests_properties(${name} PROPERTIES ENVIRONMENT "QTEST_FUNCTION_TIMEOUT=3600000;${ARG_ENVIRONMENT}"
            ENVIRONMENT_MODIFICATION "${test_machine}" SKIP_RETURN_CODE 77)
    endforeach()
endfunction()

add_qt_tests(file-tests FOLDERS core protocol scene project LIBRARIES blindspot_project opencv SQLiteCpp SQLite::SQLite3)
add_qt_tests(engine-tests FOLDERS engine attack jobs LIBRARIES blindspot_attack blindspot_jobs)
add_dependencies(engine-tests blindspot-worker test_models stand_in)
target_compile_definitions(engine-tests PRIVATE QT_NO_KEYWORDS) # Qt's `slots` macro breaks ATen's headers.

add_library(window_driver STATIC window/driver.cpp window/driver.h)
set_target_properties(window_driver PROPERTIES AUTOMOC ON)
target_include_directories(window_driver PUBLIC .)
target_link_libraries(window_driver PUBLIC blindspot_window Qt6::Test)
target_compile_definitions(window_driver PRIVATE TEST_MODELS="${models}")
add_qt_tests(window-tests FOLDERS widgets window LIBRARIES window_driver
    LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with_display.sh 1600x1000
    ENVIRONMENT QT_QPA_PLATFORM=xcb XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/config)
target_sources(window-tests PRIVATE window/known_driver.h)
add_dependencies(window-tests blindspot test_models stand_in)
add_test(NAME window/selection-hidpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_display.sh 3000x1800
    $<TARGET_FILE:window-tests> window/selection aBrushStrokeAt400PercentSelectsExactlyThePixelsThatThenChange)
set_tests_properties(window/selection-hidpi PROPERTIES ENVIRONMENT "QT_SCALE_FACTOR=2;QT_QPA_PLATFORM=xcb"
    ENVIRONMENT_MODIFICATION "${test_machine}" SKIP_RETURN_CODE 77)

add_subdirectory(fuzz)

# These are built with the tests so that they cannot rot, and are run by ./run benchmark.
add_executable(window-benchmark ${PROJECT_SOURCE_DIR}/tools/benchmark/window.cpp)
target_link_libraries(window-benchmark PRIVATE window_driver)
add_executable(window-crowded ${PROJECT_SOURCE_DIR}/tools/benchmark/crowded_window.cpp)
target_link_libraries(window-crowded PRIVATE window_driver)
add_executable(window-soak ${PROJECT_SOURCE_DIR}/tools/benchmark/soak.cpp)
target_link_libraries(window-soak PRIVATE window_driver)
add_dependencies(window-benchmark blindspot-worker)
add_dependencies(window-crowded blindspot-worker)
add_dependencies(window-soak blindspot-worker)

add_custom_target(check_programs ALL DEPENDS blindspot-gpu-check blindspot-operator-table)

# A seeded share of PyTorch's operator samples. ./run operators takes them all.
add_test(NAME engine/operators WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${BLINDSPOT_PYTHON} -m tools.operator_table $<TARGET_FILE:blindspot-operator-table> --share 0.02)

file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/test_*.py exporter/test_*.py
    machines/test_*.py install/test_*.py setup/test_*.py python/test_*.py)
foreach(script ${python_tests})
    string(REGEX REPLACE "(.*)/test_(.*).py" "\\1/\\2" name ${script})
    string(REPLACE "/" ".test_" module ${name})
    add_test(NAME ${name} COMMAND ${BLINDSPOT_PYTHON} -m unittest -v tests.${module} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
        "BLINDSPOT_PROGRAM=$<TARGET_FILE:blindspot>;BLINDSPOT_TEST_MODELS=${models};PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/exporter:${PROJECT_SOURCE_DIR}/tools/python"
        ENVIRONMENT_MODIFICATION "${test_machine}")
endforeach()
set_tests_properties(cli/real_frame cli/real_data install/package machines/slurm PROPERTIES
    SKIP_REGULAR_EXPRESSION "OK \\(skipped")
