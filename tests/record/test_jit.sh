#!/usr/bin/env bash
# Emulated trace through generated code, which only its compiler's jitdump has.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

aarch64-linux-gnu-gcc -O1 -static -o jit "$source_dir/tests/record/programs/jit.c"

# functions ARGUMENT...: what a report has for each generated function.
functions() {
	tracewalk report "$@" -q --binary '\.dump$' --format jsonl --limit 0 |
		jq -r 'select(.kind == "function" and (.event // "instructions") == "instructions") |
			"\(.function)=\(.instructions // .count)"' | sort | xargs
}

# generated SPEC STATUS: records, and prints those. STATUS is that of a strict report.
generated() {
	expect_status 0 tracewalk record --driver emulate -e "$1" -- ./jit
	expect_status "$2" tracewalk report perf.data --strict
	functions perf.data
}

expect_equal "exact" "$(generated cs_etm/timestamp/u 0)" "first=30 leaf=222 second=400"
# jumps INPUT: the edge from the first function to the leaf.
jumps() {
	tracewalk profile "$1" -q --binary '\.dump$' --format jsonl |
		jq -c 'select(.kind == "branch" and .to_binary == .binary and .count == 10) | [.from, .to]'
}
expect_equal "jumps" "$(jumps perf.data | wc -l)" 1
for format in jsonl branch-list; do
	tracewalk profile perf.data --format $format -o saved
	expect_equal "$format" "$(functions saved --strict)" "first=30 leaf=222 second=400"
	expect_equal "the jump in $format" "$(jumps saved)" "$(jumps perf.data)"
done
expect_equal "sampled" "$(generated arm_spe/period=1,ts_enable/ 0)" "first=30 leaf=222 second=400"
expect_equal "without times" "$(generated cs_etm//u 1)" "leaf=22"
expect_match err 'several functions of its jitdump lay there.*timestamps'
