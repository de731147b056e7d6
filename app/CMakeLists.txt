file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(blindspot_cli STATIC ${cli_sources})
target_include_directories(blindspot_cli PUBLIC .)
target_compile_definitions(blindspot_cli PRIVATE BLINDSPOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(blindspot_cli PUBLIC blindspot_project nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)

# It links nothing that draws, and hands over to blindspot-window for what does.
add_executable(blindspot main.cpp)
target_link_libraries(blindspot PRIVATE blindspot_cli)
add_dependencies(blindspot blindspot-worker)

# The program finds the demo relative to itself, where an installation would put it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/blindspot)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/resources/demo ${PROJECT_BINARY_DIR}/share/blindspot/demo SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/tools/python ${PROJECT_BINARY_DIR}/share/blindspot/python SYMBOLIC)

if(NOT BLINDSPOT_WINDOW)
    file(REMOVE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/blindspot-window) # It would fall behind the sources.
    return()
endif()

file(GLOB report_sources CONFIGURE_DEPENDS report/*.cpp)
add_library(blindspot_report STATIC ${report_sources})
target_include_directories(blindspot_report PUBLIC .)
target_link_libraries(blindspot_report PUBLIC blindspot_widgets blindspot_project PRIVATE Qt6::Svg)

file(GLOB window_sources CONFIGURE_DEPENDS window/*.cpp window/*.h)
add_library(blindspot_window STATIC ${window_sources})
set_target_properties(blindspot_window PROPERTIES AUTOMOC ON)
target_include_directories(blindspot_window PUBLIC .)
target_compile_definitions(blindspot_window PRIVATE BLINDSPOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(blindspot_window PUBLIC blindspot_report PRIVATE blindspot_scene)

add_executable(blindspot-window window_main.cpp ${PROJECT_SOURCE_DIR}/resources/resources.qrc)
set_target_properties(blindspot-window PROPERTIES AUTORCC ON)
target_link_libraries(blindspot-window PRIVATE blindspot_cli blindspot_window)
add_dependencies(blindspot blindspot-window)
