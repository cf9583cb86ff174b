#!/usr/bin/env bash
# Inlined functions in every output, held against llvm-symbolizer's inline stacks of what ran.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

cp "$source_dir/tests/report/programs/inlined.c" .
root=(--sysroot /usr/aarch64-linux-gnu)

# run COMMAND OPTION...
run() {
	expect_status 0 tracewalk "$1" app.data "${root[@]}" "${@:2}"
}

# sum_lines: adds up lines of "KEY COUNT", whose key may hold spaces.
sum_lines() {
	awk '{ count = $NF; sub(/ [0-9]+$/, ""); sum[$0] += count }
		END { for (key in sum) print key, sum[key] }' | sort
}

# The file "stacks" gets the inline stack of each instruction of the three functions, as it ran.
symbolize() {
	run history --last 6000 --format jsonl
	jq -c 'select(.kind == "instruction" and (.symbol | IN("main", "other", "leaf")))' out >items
	jq -r .binary_address items | llvm-symbolizer-19 --obj=app --output-style=JSON |
		jq -c .Symbol >stacks
	[ "$(jq -c 'select(length == 3)' stacks | wc -l)" -ge 300 ] || fail "inner() is not inlined"
}

expect_history() {
	expect_equal "inlined calls" "$(jq -c '[.inlined_calls[]? | [.function, .line]]' items)" \
		"$(jq -c '[range(1; length) as $i | [.[$i - 1].FunctionName, .[$i].Line]]' stacks)"
	run history --last 6000
	expect_match out '^inner \(inlined at inlined.c:21\) in outer \(inlined at inlined.c:37\) in main \(app\)$'
}

expect_reports() {
	run report --inline --limit 0 --format jsonl
	expect_equal "ranking" \
		"$(jq -r 'select(.function | IN("main", "other", "leaf", "inner", "outer")) |
			"\(.function) \(.inlined // false) \(.instructions)"' out | sort)" \
		"$(jq -r '"\(.[0].FunctionName) \(length > 1) 1"' stacks | sum_lines)"
	run report --inline --binary '/app$'
	expect_match out ' inner \(inlined\)$'
	run report --limit 0
	expect_no_match out 'inner|outer'

	run report --by address --limit 0 --format jsonl
	expect_equal "addresses" \
		"$(jq -r 'select(.inlined_function) | "\(.inlined_function) \(.count)"' out | sum_lines)" \
		"$(jq -r 'select(length > 1) | "\(.[0].FunctionName) 1"' stacks | sum_lines)"
	run report --annotate main
	expect_match out '^ +inner \(inlined at inlined.c:21\) in outer \(inlined at inlined.c:37\) in main:$'
	run report --annotate inner --format jsonl
	expect_equal "where inner() is listed" \
		"$(jq -sc 'map(select(.inlined_function == "inner").function) | unique' out)" '["main","other"]'
}

expect_calls() {
	run history --calls --inline --format folded
	expect_equal "stacks" \
		"$(sed -nE 's/.*;((main|other|leaf)(;[a-z]+ \(inlined\))* [0-9]+)$/\1/p' out | sum_lines)" \
		"$(jq -r 'reverse | map(.FunctionName) | [.[0], .[1:][] + " (inlined)"] | join(";") + " 1"' stacks |
			sum_lines)"
	expect_match out ';main;outer \(inlined\);leaf [0-9]+$'

	# Wherever a window begins, inlined frames only divide the stacks that there are without them.
	for offset in 0 1 2 3 5 8 13; do
		from=$(($(jq -s '.[100].id' items) + offset))
		run history --calls --from $from --format folded
		sort out >plain
		run history --calls --from $from --format folded --inline
		expect_equal "stacks from $from" "$(sed -E 's/;[a-z]+ \(inlined\)//g' out | sum_lines)" "$(cat plain)"
	done
	run history --calls --inline --format jsonl
	expect_equal "instructions in outer()" \
		"$(jq -s 'map(select(.inlined and .function == "outer").instructions) | add' out)" \
		"$(jq -s 'map(select(any(.FunctionName | IN("outer", "leaf")))) | length' stacks)"
}

for compiler in aarch64-linux-gnu-gcc "clang-19 --target=aarch64-linux-gnu -fuse-ld=lld"; do
	$compiler -O2 -g -Wl,-z,now -o app inlined.c
	expect_status 0 tracewalk record --driver emulate -e cs_etm//u "${root[@]}" -o app.data -- ./app
	symbolize
	expect_history
	expect_reports
	expect_calls
done

# Where every operation is sampled, SPE's counts are the trace's.
expect_status 0 tracewalk record --driver emulate -e arm_spe_0/period=1/ "${root[@]}" -o app.data -- ./app
run report --inline --section hot-spots --limit 0 --format jsonl
expect_equal "samples" \
	"$(jq -r 'select(.event == "instructions" and .inlined) | "\(.function) \(.count)"' out | sort)" \
	"$(jq -r 'select(length > 1) | "\(.[0].FunctionName) 1"' stacks | sum_lines)"

expect_status 139 tracewalk record --driver emulate -e cs_etm//u "${root[@]}" -o app.data -- ./app crash
run history --calls --inline --last 1
expect_equal "the stack at a crash" "$(sed -nE 's/^  #[1-3] +//p' out | paste -sd ,)" \
	"inner (inlined),outer (inlined),main (app)"
