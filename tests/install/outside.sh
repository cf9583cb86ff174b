# shellcheck shell=bash
# Building examples/from_memory.c as an embedder's program.
# shellcheck source=tests/support/test.sh
. "$(dirname "$0")/../support/test.sh"

program=$source_dir/examples/from_memory.c

# expect_programs FOLDER: its programs shared and static decode, and are linked as they are named.
expect_programs() {
	local kind
	for kind in shared static; do
		expect_status 0 "$1/$kind"
		expect_match out '^loop: branch 0x10 -> 0xc, count 2$'
		readelf -d "$1/$kind" >"$kind.needs"
	done
	expect_match shared.needs 'NEEDED.*\[libtracewalk\.so\.0\]'
	expect_no_match static.needs 'NEEDED.*libtracewalk'
}

# build_with_cmake FOLDER OPTION...
build_with_cmake() {
	expect_status 0 cmake -G Ninja -S "$source_dir/tests/install/outside" -B "$1" \
		-DPROGRAM="$program" "${@:2}"
	cmake --build "$1"
}
