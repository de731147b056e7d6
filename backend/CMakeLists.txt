# One target a folder. What each may include is decided by what it links.
function(add_backend_library name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "PUBLIC;PRIVATE")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
    add_library(blindspot_${name} STATIC ${sources})
    target_include_directories(blindspot_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(blindspot_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
    target_compile_options(blindspot_${name} PRIVATE $<$<BOOL:${BLINDSPOT_FUZZERS}>:-fsanitize=fuzzer-no-link>)
endfunction()

# Both sides.
add_backend_library(core PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)
add_backend_library(protocol PUBLIC blindspot_core PRIVATE nlohmann_json::nlohmann_json)

# The worker's side: LibTorch, and neither Qt nor OpenCV.
add_backend_library(graph PUBLIC blindspot_core libtorch PRIVATE nlohmann_json::nlohmann_json)
add_backend_library(engine PUBLIC blindspot_graph PRIVATE nvml_header ${CMAKE_DL_LIBS})
add_backend_library(attack PUBLIC blindspot_engine blindspot_protocol PRIVATE nlohmann_json::nlohmann_json)
file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.cpp)
add_executable(blindspot-worker ${worker_sources})
target_link_libraries(blindspot-worker PRIVATE blindspot_attack Threads::Threads nlohmann_json::nlohmann_json)
let_find_cuda_module(blindspot-worker)
set_source_files_properties(worker/provenance_cache.cpp PROPERTIES COMPILE_DEFINITIONS BLINDSPOT_VERSION="${PROJECT_VERSION}")

compile_loops_for_speed(${CMAKE_CURRENT_SOURCE_DIR})
target_link_options(blindspot_engine INTERFACE ${openmp})
if(BLINDSPOT_WORKER_ONLY)
    return()
endif()

# The window's and the command line's side: no LibTorch, and no Qt Widgets.
add_backend_library(scene PUBLIC blindspot_core
    PRIVATE opencv exif jpeg png tiff webpdemux zip rapidjson nlohmann_json::nlohmann_json)
if(BLINDSPOT_SANITIZE) # RapidJSON adds to a null pointer to learn that its stack is empty.
    set_source_files_properties(scene/json_table.cpp scene/coco_file.cpp
        PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
add_backend_library(jobs PUBLIC blindspot_protocol blindspot_scene Qt6::Core PRIVATE nlohmann_json::nlohmann_json)
# Both ends of a link must read messages alike, which two builds of one version need not. What a message means is
# decided all over the backend, down to the order of a checkpoint's bytes, so the greeting names all of its sources.
file(GLOB_RECURSE backend_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu *.h)
set(digest_header ${CMAKE_CURRENT_BINARY_DIR}/generated/sources_digest.h)
set(digest_script ${PROJECT_SOURCE_DIR}/tools/cmake/SourcesDigest.cmake)
add_custom_command(
    OUTPUT ${digest_header}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${backend_sources}" -DHEADER=${digest_header} -P ${digest_script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${backend_sources} ${digest_script}
    COMMENT "Hashing the backend's sources"
    VERBATIM)
target_sources(blindspot_jobs PRIVATE ${digest_header})
set_source_files_properties(${digest_header} PROPERTIES SKIP_AUTOMOC ON)
set_source_files_properties(jobs/remote/link.cpp PROPERTIES
    COMPILE_DEFINITIONS BLINDSPOT_VERSION="${PROJECT_VERSION}" INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT generated/find_torch.h @ONLY CONTENT [[
constexpr const char *TorchRelease = "@torch_release@";
constexpr const char *FindTorch = R"python(@find_torch@)python";
]])
set_source_files_properties(jobs/workers/libtorch.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
set_target_properties(blindspot_jobs PROPERTIES AUTOMOC ON)
add_backend_library(project PUBLIC blindspot_jobs PRIVATE blindspot_scene SQLiteCpp SQLite::SQLite3 zstd
    nlohmann_json::nlohmann_json)
