#!/bin/sh
# Builds the stand-in HIP runtime as DIRECTORY/libamdhip64.so.7. Needs a C++20 compiler and HIP's
# headers (Debian: g++ and libamdhip64-dev).
set -eu
out=${1:?usage: build.sh DIRECTORY}
here=$(dirname "$0")
mkdir -p "$out"
# As one translation unit, the headers are read once.
printf '#include "%s.cpp"\n' device memory module stream |
    c++ -x c++ - -std=c++20 -Wall -Wextra -Werror -shared -fPIC -pthread -D__HIP_PLATFORM_AMD__ \
        -I "$here" -I "$here/../../crates/offramp-host/include" \
        -Wl,-soname,libamdhip64.so.7 -o "$out/libamdhip64.so.7"
