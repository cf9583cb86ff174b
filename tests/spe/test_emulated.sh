#!/usr/bin/env bash
# From a real run, sampled by the emulated driver, to reports, to BOLT and to LLVM.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

aarch64-linux-gnu-gcc -O1 -gdwarf-4 -march=armv8.1-a -no-pie -Wl,--emit-relocs -o app \
	"$source_dir/tests/spe/programs/guest.c"

# record TERMS OPTION...
record() {
	expect_status 0 tracewalk record --driver emulate -e "arm_spe_0/$1/" "${@:2}" -- ./app
	read -r counters shared <out
}

records() {
	tracewalk dump perf.data --format jsonl --strict "$@"
}

# outcomes PROFILE: taken edges, and how often each branch fell through.
outcomes() {
	jq -nr 'reduce inputs as $line ({};
		if $line.kind == "branch" then
			.["\($line.binary) \($line.from) \($line.to_binary) \($line.to)"] += $line.count
		elif $line.not_taken > 0 then .["\($line.binary) \($line.last)"] += $line.not_taken
		else . end) | to_entries[] | "\(.key) \(.value)"' "$1" | sort
}

# choose() calls often() nine times in ten, and rare() once. BOLT must see both edges and calls.
expect_bolt_edges() {
	expect_status 0 tracewalk profile perf.data --format bolt --binary '/app$' -o app.pa
	expect_status 0 llvm-bolt-19 app --aggregate-only --pa -p app.pa -o app.fdata
	expect_match app.fdata '^1 choose [0-9a-f]+ 1 often 0 0 2700$'
	expect_match app.fdata '^1 choose [0-9a-f]+ 1 rare 0 0 300$'
	branch=$(awk '$2 == "choose" && $5 == "choose" { print $3 }' app.fdata | uniq -d | head -1)
	expect_equal "edges of the branch in choose" \
		"$(awk -v at="$branch" '$2 == "choose" && $3 == at { print $8 }' app.fdata | sort -n | xargs)" \
		"300 2700"
}

# expect_samples FILE: LLVM's profile has samples in choose().
expect_samples() {
	expect_match "$1" '^choose:[1-9][0-9]*:3000$'
}

expect_llvm_profiles() {
	expect_status 0 tracewalk profile perf.data --format llvm-profgen --binary '/app$' -o app.txt
	expect_status 0 llvm-profgen-19 --unsymbolized-profile=app.txt --use-offset=0 --binary=app \
		--format=text --output=app.prof
	expect_samples app.prof
	expect_status 0 tracewalk profile perf.data --binary '/app$' -o app.txt
	expect_status 0 create_llvm_prof --profiler=text --profile=app.txt --binary=app --out=app.prof \
		--format=text
	expect_samples app.prof
}

# With a period of 1, every instruction is a record.
record period=1,ts_enable=1 --truth truth
total=$(jq -n 'def hex: .[2:] | explode | reduce .[] as $c (0; 16 * . + $c % 87 % 48);
	[inputs | select(.kind == "range") | .count * ((.end | hex) - (.start | hex)) / 4] | add' truth)
expect_status 0 tracewalk report perf.data --strict --format jsonl --limit 2
mv out report
expect_equal "records" "$(jq 'select(.name == "instructions").count' report)" "$total"
expect_no_match report 'latency|miss|data_source'
expect_equal "accesses in count" \
	"$(records --binary '/app$' --op load,store --format csv | grep ',count,' | cut -d, -f7,15 | sort | uniq -c | xargs)" \
	"$(printf '3000 LD GP-REG,%s 3000 LD GP-REG,0x%x 6000 ST AT AR,%s 3000 ST GP-REG,%s 3000 ST GP-REG,0x%x' \
		"$counters" $((counters + 8)) "$shared" "$counters" $((counters + 8)))"
expect_equal "sharing" \
	"$(jq -r 'select(.kind == "sharing") | "\(.address) \(.sharing) \(.writes) \(.function)"' report | xargs)" \
	"$counters false 0 count $counters false 8 count $shared true 0 count $shared true 0 count"
expect_status 0 tracewalk profile perf.data --strict --format jsonl
expect_match out '"sampled":true'
diff <(outcomes truth) <(outcomes out) >&2 || fail "not the true branches"
expect_bolt_edges
expect_llvm_profiles
expect_status 1 tracewalk profile perf.data --format lcov
expect_match err 'only samples'

# A saved profile stays sampled, and is not added to exact counts.
tracewalk profile perf.data --format jsonl -o saved.jsonl
tracewalk profile saved.jsonl --format bolt --binary '/app$' -q | cmp - app.pa
expect_status 1 tracewalk report saved.jsonl
expect_match err "SPE samples"
expect_status 0 tracewalk record --driver emulate -e cs_etm//u -o etm.data -- ./app
expect_status 1 tracewalk profile etm.data perf.data
expect_match err 'do not add up'
expect_status 1 tracewalk report perf.data etm.data
expect_match err 'etm.data: holds no SPE'

# Linux perf reads the capture, and finds as many accesses.
expect_equal "perf's accesses" "$(perf script -i perf.data --itrace=M -F event 2>/dev/null | wc -l)" \
	"$(jq 'select(.name == "memory").count' report)"

# With ranges, BOLT counts each fall-through once all the same.
record period=1,branch_filter=1,previous_target=1
expect_equal "other operations" "$(records --op load,store,other)" ""
expect_bolt_edges
expect_match app.pa '^F '
expect_llvm_profiles

# Each of the two threads gives a record a period, which jitter lengthens by 127.5 on average.
record period=100
count=$(records | wc -l)
((count > total / 100 - 20 && count < total / 100 + 20)) || fail "$count records of $total"
record period=100,jitter=1
count=$(records | wc -l)
((count > total / 250 && count < total / 205)) || fail "$count records of $total, with jitter"
record period=7,event_filter=0x40
expect_equal "events" "$(records | jq -r .events | sort -u)" 0x42

# A term that needs hardware is taken with a warning, and no latency is made up for it.
expect_status 0 tracewalk record --driver emulate -e arm_spe_0/load_filter=1,min_latency=30/ -- ./app
expect_match err 'min_latency has no effect'
expect_equal "loads" "$(records | jq -c '[.op, .total_latency]' | sort -u)" '["load",null]'
