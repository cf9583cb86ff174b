#!/usr/bin/env bash
# Emulated trace through generated code, which only its compiler's jitdump has.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

aarch64-linux-gnu-gcc -O1 -static -o jit "$source_dir/tests/record/programs/jit.c"

# generated SPEC STATUS: records, and prints what a strict report has for each generated function.
generated() {
	expect_status 0 tracewalk record --driver emulate -e "$1" -- ./jit
	expect_status "$2" tracewalk report perf.data --strict
	tracewalk report perf.data -q --binary '\.dump$' --format jsonl --limit 0 |
		jq -r 'select(.kind == "function" and (.event // "instructions") == "instructions") |
			"\(.function)=\(.instructions // .count)"' | sort | xargs
}

expect_equal "exact" "$(generated cs_etm/timestamp/u 0)" "first=30 leaf=202 second=400"
expect_equal "sampled" "$(generated arm_spe/period=1,ts_enable/ 0)" "first=30 leaf=202 second=400"
expect_equal "without times" "$(generated cs_etm//u 1)" "leaf=2"
expect_match err 'several functions of its jitdump lay there.*timestamps'
