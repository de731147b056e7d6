# Most of a file's time goes into the same templates of ATen, Qt and the standard library, so files are compiled in
# batches. tools/local_names.py keeps one file's private names from another's.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 18 CACHE STRING "How many")
