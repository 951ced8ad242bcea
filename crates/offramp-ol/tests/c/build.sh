#!/bin/sh
# Builds the C test program, the benchmark and their kernels into DIRECTORY. The programs are
# compiled against LLVM's header and linked against LLVM's library, as any client is.
# NVIDIA_ARCH and AMD_ARCH name the GPUs to build the kernels for.
set -eu
out=${1:?usage: build.sh DIRECTORY}
here=$(dirname "$0")
llvm=/usr/lib/llvm-22
nvidia=${NVIDIA_ARCH:-sm_90}
amd=${AMD_ARCH:-gfx90a}
mkdir -p "$out"

gpu() { clang-22 -std=gnu23 -O2 -ffreestanding -nogpulib "$here/kernels/gpu.c" "$@"; }
gpu --target=nvptx64-nvidia-cuda -march="$nvidia" --cuda-feature=+ptx80 -S -o "$out/nvidia.ptx"
ptxas -arch="$nvidia" "$out/nvidia.ptx" -o "$out/nvidia.cubin"
fatbinary --create "$out/nvidia.fatbin" --compress-all \
    --image3 "kind=elf,sm=${nvidia#sm_},file=$out/nvidia.cubin"
gpu --target=amdgcn-amd-amdhsa -mcpu="$amd" -o "$out/amd.hsaco"
clang-offload-bundler-22 -type=o -compress -output="$out/amd.bundle" \
    -targets="host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--$amd" \
    -input=/dev/null -input="$out/amd.hsaco"
gpu --target=nvptx64-nvidia-cuda -march="$nvidia" --cuda-feature=+ptx80 -c -emit-llvm -o "$out/nvidia.bc"
gpu --target=amdgcn-amd-amdhsa -mcpu="$amd" -c -emit-llvm -o "$out/amd.bc"
clang-22 -cl-std=CL2.0 -O1 --target=spirv64 -c "$here/kernels/portable.cl" -o "$out/portable.spv"
cc -O2 -shared -fPIC -I "$here/../../../offramp-host/include" "$here/kernels/host.c" -o "$out/host.so"

client() {
    cc -std=gnu11 -Wall -Wextra -Werror -pthread -I "$here" -isystem "$llvm/include" \
        "$here/support.c" "$@" -L "$llvm/lib" -lLLVMOffload -Wl,--allow-shlib-undefined
}
cc -std=gnu11 -Wall -Wextra -Werror -pthread -isystem "$llvm/include" "$here/unload.c" -o "$out/unload"
client -O2 "$here/bench.c" -o "$out/bench"
client "$here/main.c" "$here"/cases/*.c -o "$out/api-test"

# The same tests again, with each call turned into its WithCodeLoc twin.
grep -o 'ol[A-Za-z]*WithCodeLoc' "$llvm/include/offload/OffloadAPI.h" | sort -u |
    sed -E 's/(.*)WithCodeLoc/#define \1(...) &(__VA_ARGS__ __VA_OPT__(,) CODE_LOCATION)/' \
        >"$out/twins.h"
client -DTWINS -I "$out" "$here/main.c" "$here"/cases/*.c -o "$out/api-test-twins"
