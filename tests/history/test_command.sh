#!/usr/bin/env bash
# tracewalk history on emulated trace of a program whose calls are known.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

ulimit -c 0
aarch64-linux-gnu-gcc -O2 -g -Wl,-z,now -o app "$source_dir/tests/history/programs/stacks.c"
aarch64-linux-gnu-gcc -O2 -static -o static "$source_dir/tests/history/programs/stacks.c"

# record STATUS SPEC COMMAND...
record() {
	expect_status "$1" tracewalk record --driver emulate -e "$2" -- "${@:3}"
}

show() {
	expect_status 0 tracewalk history perf.data "$@"
}

# final_stack OPTION...: from main inwards.
final_stack() {
	show --calls --format jsonl "$@"
	jq -r 'select(.unfinished).function' out | sed -n '/^main$/,$p' | paste -sd';'
}

# instructions_in REGEX: of the folded stacks in "out" that match.
instructions_in() {
	{ grep -E -- "$1" out || true; } | awk '{ sum += $NF } END { print sum + 0 }'
}

first_id_in() {
	jq -n --arg symbol "$1" 'first(inputs | select(.symbol == $symbol)).id' items
}

expect_known_stacks() {
	show --calls --format folded
	expect_match out ';main;ends_in_leaf [0-9]+$'
	expect_equal "a tail call" "$(instructions_in ';main;leaf ')" 5
	expect_match out ';main;catches;jumps_out;jumps_out;jumps_out [0-9]+$'
	expect_equal "after longjmp" "$(instructions_in ';main;catches;after_jump ')" 5
	expect_match out ';main;signals;.*\[exception: call\];on_signal [0-9]+$'
	expect_equal "after a signal" "$(instructions_in ';main;signals;after_signal ')" 5
	expect_match out ';main;sorts;.*;compare [0-9]+$'
	expect_equal "after a callback" "$(instructions_in ';main;sorts;after_sort ')" 5
	expect_no_match out '\[gap\]'
	expect_equal "the stack" "$(final_stack)" "main;leads_to_fault;faults;[exception: data fault]"
}

# A crash.
record 139 cs_etm/timestamp,retstack/u ./app
show --last 5
expect_equal "instructions shown" "$(grep -Ec '^ +[0-9]+ +[0-9.]+ +0x' out)" 5
expect_match out '^leads_to_fault \(app\)$'
expect_match out ' bl #0x'
expect_match out '^  stacks\.c:[0-9]+  \*pointer = 0; /\* the fault \*/$'
expect_match out '-- exception data fault .*, at: str wzr, \[x0\]$'
expect_known_stacks
show --calls
expect_match out '^ +[0-9]+ +4 +[0-9.]+ +[0-9.]+ +qsort@plt$'
expect_match out ' leaf \(tail call\)$'
expect_match out ' \[600\] recurses$'
expect_match out '^  #1 +faults \(app\)$'
expect_equal "the stack of a window" "$(final_stack --last 1)" "$(final_stack)"

# Totals and pages.
total=$(tracewalk profile perf.data --format jsonl |
	jq -n 'def hex: ltrimstr("0x") | explode |
			reduce .[] as $c (0; 16 * . + $c - (if $c > 57 then 87 else 48 end));
		[inputs | select(.kind == "range") | ((.end | hex) - (.start | hex)) / 4 * .count] | add')
show --stats --format jsonl
expect_equal "statistics" "$(jq -c '[.kind, .instructions, .time_unit, .errors]' out)" \
	"[\"stats\",$total,\"nanoseconds\",{}]"
show --calls --format folded
expect_equal "folded" "$(instructions_in .)" "$total"
expect_equal "past the deepest frame" "$(grep -c ';recurses;\[deeper calls\] ' out)" 1
show --calls --format folded --depth 2
expect_equal "folded to a depth" "$(instructions_in '^[^;]*(;[^;]*)?$')" "$total"
show --calls --format jsonl --depth 1
expect_equal "outermost calls" "$(jq -s 'map(.instructions) | add' out)" "$total"
show --from 0 --format jsonl -o items
expect_equal "items" "$(grep -c '^{"kind":"instruction"' items)" "$total"
# Far from any system call, around which timestamps can repeat.
at=$((total - 50000))
show --from $at --count 3 --format jsonl
diff out <(sed -n "$((at + 1)),$((at + 3))p" items) || fail "a page differs from the whole"
time_of() {
	sed -n "$(($1 + 1))p" items | jq .time
}
show --time "$(time_of $at)ns,$(time_of $((at + 500)))ns" --format jsonl
diff <(jq .id out) <(sed -n "$((at - 999)),$((at + 1000))p" items |
	jq "select(.time >= $(time_of $at) and .time < $(time_of $((at + 500)))).id") || fail "a window of time"
last=$(tail -n 1 out)
show --time ",$(time_of $((at + 500)))" --last 1 --format jsonl
expect_equal "the end of a window" "$(tail -n 1 out)" "$last"
expect_status 1 tracewalk history perf.data --time 1,2
expect_match err 'cuts off all of the trace, whose timestamps run from 0x'
expect_status 1 tracewalk history perf.data --time 1ns,
expect_match err 'cuts off none of the trace'
start=$(tracewalk info perf.data --times --format jsonl | jq 'select(.kind == "times").first_ns')
show --time "+$(($(time_of $at) - start))ns," --count 1 --format jsonl
expect_equal "a time from the start" "$(jq .time out)" "$(time_of $at)"
grep -E '"binary":"[^"]*/app"' items | head -n 2000 >ours || true
mv ours items
show --calls --format folded --from "$(first_id_in after_jump)" --count 2
expect_match out '^_start;.*;main;catches;after_jump 2$'
expect_equal "stacks in a window" "$(wc -l <out)" 1
show --calls --format chrome --depth 6
expect_equal "trace events" "$(jq -c '.traceEvents[1:] | [
	(map(.ts) == (map(.ts) | sort)), (map(if .ph == "B" then 1 else -1 end) | add),
	([foreach .[] as $e (0; . + (if $e.ph == "B" then 1 else -1 end))] | max),
	.[-1].args.instructions > 0, any(.name == "catches")]' out)" "[true,0,6,true,true]"

# A static program, without timestamps.
record 139 cs_etm//u ./static
expect_known_stacks

# Jumps and exceptions that land in an outer call of a recursive function.
# marked_depths: for each call of mark() in "out", its caller and how often that is on the stack.
marked_depths() {
	jq -rn 'foreach inputs as $call ([]; .[:$call.depth] + [$call.function | rtrimstr(".cold")];
		select(last == "mark") | .[-2] as $caller | "\($caller) \(indices($caller) | length)")' out
}

landings=$source_dir/tests/history/programs/landings.cc
aarch64-linux-gnu-g++ -O2 -static -o gcc-landings "$landings"
clang++-19 --target=aarch64-linux-gnu -fuse-ld=lld -O2 -Wl,-z,now -o clang-landings "$landings"
mkdir nothing
for program in gcc-landings clang-landings; do
	record 0 cs_etm//u ./$program
	mv out marks
	expect_equal marks "$(wc -l <marks)" 35
	# With the unwinder's code, and without.
	for code in --strict --sysroot=nothing; do
		[ $code = --strict ] || sed -i 's|/lib/lib\(c\|gcc_s\|stdc++\)\.so|/nil/lib\1.so|g' perf.data
		show --calls --format jsonl --elf $program $code
		diff marks <(marked_depths) || fail "the stacks of $program with $code"
	done
	# A passage that ends before the returns which tell.
	fourth=$(jq -n '[inputs | select(.function == "mark")][3].id' out)
	show --calls --format jsonl --elf $program "$code" --from "$fourth" --count 1
	expect_equal "the end of a passage" "$(marked_depths)" "every_setjmp 1"
done

# Threads.
record 0 cs_etm/timestamp,contextid/u ./app thread
show
expect_match err 'there are 2 histories'
expect_equal "threads listed" "$(grep -c -- '--tid [0-9]' out)" 2
expect_match out ' worker\\x1b\[2J with$'
show --stats --format jsonl
second=$(jq -s '.[] | select(.kind == "stats" and .tid != .pid).tid' out)
# The first thread ends last, so its trace lies behind later trace of the second.
for tid in $(jq .tid out); do
	show --tid "$tid" --from 0 --format jsonl
	jq -rn 'first(inputs | select(.event == "clock_tick")) | "\(.timestamp) \(.time)"' out >tick
	read -r timestamp time <tick
	expect_equal "the time of the first timestamp of $tid" "$time" "$((timestamp))"
	grep -o '"time":[0-9]*' out | sort -c -t: -k2n || fail "the times of $tid go backwards"
done
show --tid "$second" --calls --format folded
expect_match out ';works;leaf 5$'
expect_no_match out 'main'
expect_status 1 tracewalk history perf.data --calls --format folded
expect_match err 'several threads ran; choose with --tid'
expect_status 1 tracewalk history perf.data --tid 1
expect_match err "matches nothing; the threads are: .*$second"
expect_status 1 tracewalk history perf.data --no-tid
expect_status 1 tracewalk history perf.data --tid "$second" --from 99999999
expect_match err 'past the last item'

for wrong in "--last 1 --from 1" "--stats --calls" "--format folded" "--depth 1" "--last 0" \
	"--from 1 --time 1," "--binary app" "--tid 1 --no-tid"; do
	read -ra words <<<"$wrong"
	expect_status 2 tracewalk history perf.data "${words[@]}"
done
