file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(blindspot_widgets STATIC ${sources})
set_target_properties(blindspot_widgets PROPERTIES AUTOMOC ON)
target_include_directories(blindspot_widgets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(blindspot_widgets PUBLIC blindspot_jobs Qt6::Concurrent Qt6::Widgets qcustomplot
    PRIVATE Qt6::Svg opencv)
# Loops over every pixel, which -O2 leaves unvectorised.
set_source_files_properties(common/pyramid.cpp prediction/voxel_image.cpp views/view_renderer.cpp selection/piece.cpp PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
