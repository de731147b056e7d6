# cmake -D SOURCES=LIST -D HEADER=FILE -P SourcesDigest.cmake
# The digest is of the files' contents, in the list's order, so it is the same in every checkout of them.
foreach(source ${SOURCES})
    file(SHA256 ${source} hash)
    string(APPEND hashes ${hash})
endforeach()
string(SHA256 digest ${hashes})
string(SUBSTRING ${digest} 0 12 digest)
file(CONFIGURE OUTPUT ${HEADER} CONTENT "#pragma once\n\n#define BLINDSPOT_SOURCES_DIGEST \"${digest}\"\n")
