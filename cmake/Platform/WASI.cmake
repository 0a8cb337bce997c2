# What CMake 3.31 and later know by themselves.

set(WASI 1)
