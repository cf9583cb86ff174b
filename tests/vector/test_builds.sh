#!/usr/bin/env bash
# Builds the check of the vector loops for this machine and for AArch64, and runs both.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# build_check COMPILER OUTPUT
build_check() {
	"$1" -std=c11 -O2 -static -D_GNU_SOURCE -Wall -Wextra -Wconversion -Werror -I"$source_dir" \
		-I"$source_dir/include" \
		"$source_dir"/tests/vector/check_vector.c "$source_dir"/decoder/frames/vector_*.c \
		"$source_dir"/decoder/etm4/length_table_*.c "$source_dir"/decoder/core/chunks.c -o "$2"
}

build_check aarch64-linux-gnu-gcc for-arm
expect_status 0 qemu-aarch64 for-arm
expect_match out '^neon$'

build_check cc native
expect_status 0 ./native
if [ "$(uname -m)" = x86_64 ]; then
	expect_match out "^$(grep -qw avx2 /proc/cpuinfo && echo avx2 || echo portable)$"

	# The default build runs on the first x86-64 processors too. QEMU cannot run a sanitizer.
	if ! grep -q '^TRACEWALK_SANITIZE:STRING=.' "$build/CMakeCache.txt"; then
		example=(profile "$source_dir/examples/capture/perf.data" --sysroot "$source_dir/examples/capture")
		expect_status 0 qemu-x86_64 -cpu Opteron_G1 "$build/tracewalk" "${example[@]}"
		tracewalk "${example[@]}" 2>/dev/null | cmp - out
	fi
fi
