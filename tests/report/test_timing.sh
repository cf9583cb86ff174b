#!/usr/bin/env bash
# report --by cycles and --by time, on emulated trace and on packets that are written by hand.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=tests/replay/firmware.sh
source "$source_dir/tests/replay/firmware.sh"

# rows FUNCTION ARGUMENT...: self, total, calls, shortest, median and longest.
rows() {
	expect_status 0 tracewalk report --limit 0 --format jsonl "${@:2}"
	jq -r --arg name "$1" 'select(.function == $name) |
		[.self, .total, .calls, .shortest, .median, .longest | values] | join(" ")' out
}

aarch64-linux-gnu-gcc -O1 -static -o timed "$source_dir/tests/report/programs/timed.c"
tracewalk record -q --driver emulate -e cs_etm/cycacc,timestamp/u -- ./timed
# The calls of spin() have 7, 21, 401, 801 and 2001 instructions, at a cycle each.
expect_equal "cycles" "$(rows spin perf.data --by cycles)" "3231 3231 5 7 401 2001"
expect_equal "how coarse" "$(jq -s '.[0] | .kind == "timing" and .total == .instructions and
	.total / .readings >= 256 and .widest >= 256' out)" true
expect_equal "self adds up" "$(jq -s '(map(.self) | add) == .[0].total' out)" true
first=$(tracewalk history -q perf.data --format jsonl | jq 'select(.tid == .pid).tid')
expect_equal "one thread" "$(rows spin perf.data --by cycles --tid "$first")" "408 408 2 7 7 401"
read -r self total calls shortest _ < <(rows naps perf.data --by time)
((calls == 1 && total == shortest && total >= 49000000 && self < total / 2)) ||
	fail "a nap of 50 ms: $self $total $calls $shortest"
expect_status 0 tracewalk report perf.data --by time
expect_match out '^[0-9,]+ nanoseconds on and off the CPU, by [0-9,]+ timestamps\.$'
expect_match out '^On average they are [0-9,]+ nanoseconds and [0-9,]+ instructions apart'
expect_status 0 tracewalk report perf.data --by cycles --format csv --time +0ms,+40ms
expect_match out '^percent,self,total,calls,shortest,median,longest,unit,resolution,binary'
expect_no_match out ',exit,'

expect_status 2 tracewalk report perf.data perf.data --by time
expect_status 1 tracewalk report perf.data --by time --tid 1
expect_status 1 tracewalk report perf.data --by time --binary nothing
firmware firmware.elf thumbv7m-none-eabi
expect_status 1 tracewalk report fault.bin --elf firmware.elf --by cycles
expect_match err 'no cycle counts; record with'
expect_status 1 tracewalk report fault.bin --elf firmware.elf --by time
expect_match err 'no code ran between two timestamps'

# main runs two instructions, leaf two, and main two more. Each row has what follows those ranges.
count() { printf '\\x0e\\x00\\x%02x' "$1"; }
while IFS='|' read -r what first second third main leaf; do
	printf '%b' "$(start_at 00)\\xf7$first\\xf7$(go_to 06)$second\\xf7$third" >counted.bin
	raw=(counted.bin --elf firmware.elf --by cycles --reg TRCCONFIGR=0x10 --reg TRCIDR0=0x80)
	expect_equal "$what" "$(rows main "${raw[@]}"), $(rows leaf "${raw[@]}")" "$main, $leaf"
done <<-EOF
	a count each|$(count 5)|$(count 70)|$(count 9)|14 84 0|70 70 1 70 70 70
	one for all|||$(count 60)|40 60 0|20 20 1 20 20 20
	none at the end|$(count 5)|||5 5 0|0 0 0
	lost trace|$(count 5)$(overflow)$(start_at 0c)|$(count 70)|$(count 9)|14 14 0|0 0 0
	one that is unknown|$(count 5)|\\x0f\\x00|$(count 9)|14 14 0|0 0 0
EOF

# The same path in ETMv3, which tells of a wait before its instruction: 100 cycles with trace off,
# then 1 and 2 in main, 8 and 4 in leaf, and 3 and 1 in main.
printf '\0\0\0\0\0\x80\x70\x64\x21\x01\x80\0\0\xe0\xe4\xfc\xec\x07\xe8\xe0' >etm3.bin
printf '%s\n' '[device_list]' 0=etm.ini '[trace]' metadata=trace.ini >snapshot.ini
printf '%s\n' '[trace_buffers]' buffers=b '[b]' name=ETB file=etm3.bin format=source_data >trace.ini
printf '%s\n' '[device]' name=etm class=trace_source type=ETM3.5 '[regs]' ETMCR=0x1000 \
	ETMIDR=0x410CF250 ETMCCER=0 ETMTRACEIDR=0x10 >etm.ini
raw=(. --elf firmware.elf --by cycles)
expect_equal "ETMv3" "$(rows main "${raw[@]}"), $(rows leaf "${raw[@]}")" "7 19 0, 12 12 1 12 12 12"
