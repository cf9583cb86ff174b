#!/usr/bin/env bash
# --time and info --times on SPE records.
# shellcheck source=tests/cli/inputs.sh
source "$(dirname "$0")/../cli/inputs.sh"

# record ENDING...: a load at 0x1000.
record() {
	bytes b0 00 10 00 00 00 00 00 80 49 00 52 02 00 "$@"
}

for timestamp in 20 10 30 40; do
	record 71 $timestamp 00 00 00 00 00 00 00
done >spe.bin
input=(spe.bin --protocol spe --elf app)
link_app app

expect_status 0 tracewalk info "${input[@]}" --times
expect_equal span "$(tail -n 3 out | xargs)" 'SPE timestamps: first 0x10 last 0x40'
while read -r window kept; do
	expect_status 0 tracewalk dump "${input[@]}" --time "$window" --format jsonl
	expect_equal "$window" "$(jq -r .timestamp out | xargs)" "$kept"
done <<-'EOF'
	0x20,0x40 0x20 0x30
	+0x10,+0x30 0x20 0x30
	,+1 0x10
	+0x30, 0x40
EOF
for command in dump report profile; do
	expect_error 1 'cuts off none .* from 0x10 to 0x40' $command "${input[@]}" --time 1,
	expect_error 1 'cuts off all .* from 0x10 to 0x40' $command "${input[@]}" --time 0x21,0x30
done
expect_error 1 'raw values, which run from 0x10 to 0x40' report "${input[@]}" --time +1s,
record 01 >spe.bin
expect_error 1 'no timestamps.*ts_enable=1' report "${input[@]}" --time 1,
