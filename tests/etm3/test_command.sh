#!/usr/bin/env bash
# The firmware example gives what its source implies, and a dump of an MTB goes through the command.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

cp "$source_dir"/examples/firmware/{trace.bin,sensor.elf} .
example=(trace.bin --elf sensor.elf --strict)

# Ten batches of eight good readings, and one of bad ones.
expect_status 0 tracewalk profile "${example[@]}" --format lcov
expect_equal "the calls" "$(grep ^FNDA out | sort | xargs)" "FNDA:0,raise_alarm FNDA:1,hard_fault \
FNDA:1,reset FNDA:11,average FNDA:11,read_batch FNDA:88,sensor_interrupt"
expect_status 0 tracewalk history "${example[@]}" --last 5
expect_match out 'exception HardFault .*at: udiv'
expect_status 0 tracewalk dump "${example[@]}" --packets --format jsonl
expect_equal "the exceptions" "$(jq -r 'select(.type) | "\(.name) \(.cancel)"' out | uniq -c | xargs)" \
	"88 IRQ 0 null 1 HardFault true"
for size in 50 200 400; do
	expect_equal "the first $size bytes" "$(head -c $size trace.bin | tracewalk info - -q --format jsonl |
		jq -r '.protocol // .framing // empty' | xargs)" "etm3 tpiu"
done
expect_status 0 tracewalk profile "${example[@]}" --format llvm
expect_match out '^sensor_interrupt:[0-9]+:88$'
expect_status 1 tracewalk info "${example[@]}" --reg TRCCONFIGR=1
expect_match err 'not those of its protocol'
expect_status 2 tracewalk info "${example[@]}" --reg ETMCR=0 --reg TRCIDR0=1
expect_match err 'only one protocol'

printf 'loop: nop\nbne loop\nb loop\n' >loop.s
clang-19 --target=thumbv6m-none-eabi -c loop.s
ld.lld-19 -N -e 0x8000 -Ttext=0x8000 loop.o -o m0.elf
expect_status 1 tracewalk info trace.bin --elf m0.elf
expect_match err 'Armv6-M.*--protocol mtb --reg MTB_POSITION'

# records SOURCE...: jumps from these bytes past 0x8000, back to there.
records() {
	printf '%b\x80\0\0\0\x80\0\0' "$@"
}

# taken ARGUMENT...: the outcomes of the branches, as digits.
taken() {
	expect_status 0 tracewalk dump --elf m0.elf --format jsonl "$@"
	jq -j 'select(.kind == "range") | if .taken then 1 else 0 end' out
}

records '\x04' '\x02' '\x02' '\x02' >ring.bin
expect_equal "a ring that has wrapped" "$(taken ring.bin --reg MTB_POSITION=0x0c --reg MTB_MASTER=1)" 1101
expect_equal "one that has not" "$(taken ring.bin --reg MTB_POSITION=0x18 --reg MTB_MASTER=1)" 11
expect_equal "one of unknown order" "$(taken ring.bin)" 111
expect_match err 'MTB_POSITION is not given'
expect_equal "half of one" "$(taken ring.bin --reg MTB_POSITION=0x14 --reg MTB_MASTER=2)" 11
expect_match err 'shorter than the ring'
