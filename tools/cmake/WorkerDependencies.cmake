# In place of Dependencies.cmake on a bare server. Headers that it lacks are carried there; see ./run gpu-check prepare.
set(BLINDSPOT_WINDOW OFF)
set(carried ${PROJECT_SOURCE_DIR}/build-sources/include)
find_package(Threads REQUIRED)

find_path(JSON_INCLUDE_DIR nlohmann/json.hpp PATHS ${carried} REQUIRED)
add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${JSON_INCLUDE_DIR})

# Every server has the library, for ssh. The few functions that give SHA-256 are the same in both releases.
find_path(CRYPTO_INCLUDE_DIR openssl/evp.h PATHS ${carried} REQUIRED)
find_library(CRYPTO_LIBRARY NAMES crypto libcrypto.so.3 libcrypto.so.1.1 REQUIRED)
add_library(OpenSSL::Crypto INTERFACE IMPORTED)
target_include_directories(OpenSSL::Crypto INTERFACE ${CRYPTO_INCLUDE_DIR})
target_link_libraries(OpenSSL::Crypto INTERFACE ${CRYPTO_LIBRARY})
