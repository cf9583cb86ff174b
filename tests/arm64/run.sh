#!/usr/bin/env bash
# run.sh BUILD: cross-builds the library and the command for AArch64, and runs that under QEMU on
# trace in frames. BUILD is a native build, whose command must give the same results.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
native=$(realpath "$1")
build=$root/build-arm64
sysroot=$build/sysroot
# shellcheck source=tests/support/arm64_packages.sh
. "$root/tests/support/arm64_packages.sh"

[ -f "$sysroot/packages" ] || unpack_arm64 "$sysroot" libbz2-1.0 libcapstone{4,-dev} \
	libdebuginfod-dev libdw{1,-dev} libelf{1,-dev} libiberty-dev libjson-c{5,-dev} liblzma{5,-dev} \
	libprotobuf-c{1,-dev} libzstd{1,-dev} zlib1g{,-dev}

libraries=$sysroot/usr/lib/aarch64-linux-gnu:$sysroot/lib/aarch64-linux-gnu
run=(qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$libraries")

# It is not optimised, which halves the time.
PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig \
	cmake -G Ninja -S "$root" -B "$build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
	-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_FIND_ROOT_PATH="$sysroot" \
	-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O0 \
	-DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$libraries" -DTRACEWALK_WERROR=ON \
	-DTRACEWALK_TESTS=OFF >/dev/null
cmake --build "$build" -- -k 0 >"$build/log" || {
	grep -v '^\[' "$build/log"
	exit 1
}

example=("$root/examples/capture/perf.data" --sysroot "$root/examples/capture" --format jsonl -q)
for command in profile report dump; do
	"${run[@]}" "$build/tracewalk" $command "${example[@]}" >"$build/$command.jsonl"
	"$native/tracewalk" $command "${example[@]}" | cmp - "$build/$command.jsonl"
done
echo "arm64: the results are those of the native build; its speed is not measured"
