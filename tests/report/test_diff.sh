#!/usr/bin/env bash
# tracewalk diff, on programs whose counts are known by reading them.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# With n arguments, pick() runs 100 * n times, and calls extra() on every fourth.
cat >app.c <<-'EOF'
	volatile int sink;
	__attribute__((noinline)) static void steady(int a, int b) { sink = a * b; }
	__attribute__((noinline)) void extra(void) { sink++; }
	__attribute__((noinline)) void pick(int i) {
		if (i % 4 == 0)
			extra();
		sink = i;
	}
	int main(int argc, char **argv) {
		steady(argc, 3);
		for (int i = 0; i < 100 * argc; i++)
			pick(i);
	}
EOF

# run NAME PROGRAM ARGUMENT...
run() {
	tracewalk record --driver emulate -q -o "$1" -- "${@:2}"
}

# changes BEFORE AFTER BY FILTER: the filter's results for the program's rows, on one line.
changes() {
	tracewalk diff "$1" "$2" -q --by "$3" --limit 0 --format jsonl |
		jq -r "select(.binary // \"\" | test(\"/app\")) | $4" | xargs
}

instructions() {
	tracewalk report "$1" --by binary --format jsonl | jq -s 'map(.instructions) | add'
}

aarch64-linux-gnu-gcc -O0 -g app.c -o app
run once ./app
run thrice ./app 2 3
tracewalk profile thrice --format jsonl -o saved

entries='"\(.function):\(.entries_before),\(.entries_after),\(.entries_change)"'
expect_equal functions "$(changes once thrice function "$entries")" 'pick:100,300,200 main:1,1,0 extra:25,75,50'
expect_equal backwards "$(changes saved once function .entries_change)" '-200 0 -50'
expect_equal lines "$(changes once saved line .line | xargs -n 1 | sort -n | xargs)" '3 4 5 6 7 8 11 12'
expect_equal branches "$(changes once saved branch \
	'"\(.function):\(.line):\(.taken_before),\(.taken_after),\(.not_taken_change),\(has("address"))"')" \
	'main:11:100,300,0,true pick:5:75,225,50,true'

# The rows add up to the totals, which are the reports'.
for by in function line; do
	tracewalk diff once saved -q --by $by --limit 0 --format jsonl >rows
	expect_equal "totals by $by" "$(jq -rs '.[-1] as $total | .[:-1] | [$total.instructions_before,
		$total.instructions_after, (map(.instructions_change) | add) - $total.instructions_change,
		(map(.taken_change) | add) - $total.taken_change] | join(" ")' rows)" \
		"$(instructions once) $(instructions thrice) 0 0"
done

expect_status 0 tracewalk diff once saved --binary '/app$' --limit 1
expect_match out '^ +\+[0-9,]+ +\+200\.0% +[0-9,]+ +[0-9,]+ +\+400 +\+200 +app +pick$'
expect_match out '^Shown: 1 of 3 changes'
expect_match out '^Instructions: [0-9,]+ -> [0-9,]+ \(\+1[0-9.]+%\)$'
expect_status 0 tracewalk diff thrice saved
expect_match out '^No function changed'
expect_status 0 tracewalk diff saved once --binary '/app$' --format csv
expect_equal 'rows of CSV' "$(cut -d , -f 7 out | xargs)" 'entries_change -200 0 -50'

# Another build, under another name: every line and address has moved, and one condition changed.
mkdir v2
{ printf '\n\nvoid unused(void) {}\n' && sed 's/i % 4/i % 2/' app.c; } >v2/app.c
aarch64-linux-gnu-gcc -O0 -g v2/app.c -o v2/app.new
run edited v2/app.new
expect_equal 'calls of two builds' "$(changes once edited function "select(.entries_change != 0) | $entries")" \
	'extra:25,50,25'
expect_equal 'lines of two builds' "$(changes once edited line '"\(.function):\(.line)"')" 'extra:6 pick:9 pick:8'
expect_equal 'branches of two builds' \
	"$(changes once edited branch '"\(.line):\(.taken_change),\(.not_taken_change)"')" '8:-25,25'

# A clone is its function. Two builds of one path are found by their IDs.
mv app old
aarch64-linux-gnu-gcc -O2 -fipa-cp-clone -g app.c -o app
aarch64-linux-gnu-nm app >symbols
expect_match symbols 'steady\.constprop'
run optimised ./app
expect_status 0 tracewalk diff once optimised --elf old --binary '/app$' --strict --format jsonl
expect_equal clone "$(jq -r "select(.function // \"\" | test(\"steady\")) | $entries" out)" steady:1,1,0

tracewalk record --driver emulate -q -e arm_spe_0// -o spe -- ./app
expect_status 1 tracewalk diff optimised spe
expect_match err 'spe: holds SPE'
expect_status 1 tracewalk diff optimised app.c
expect_match err 'app.c cannot be compared'
expect_status 2 tracewalk diff once
expect_status 2 tracewalk diff once once once
