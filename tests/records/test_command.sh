#!/usr/bin/env bash
# A firmware developer's commands, on SWO bytes that are written out here.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

hex() {
	local byte
	for byte in "$@"; do
		printf %b "\\x$byte"
	done
}

# write PORT TEXT: a byte at a time. The text is a format of printf.
write() {
	local byte
	for byte in $(printf %b "$2" | od -An -v -tx1); do
		hex "$(printf %x $(($1 * 8 + 1)))" "$byte"
	done
}

{
	write 0 'caf\303' && write 1 'other\n' && write 0 '\251\r\n\033[2J\302\233\377\a\tend\n'
	hex 03 61 62 0a 00
} >text.swo
expect_status 0 tracewalk dump text.swo --port 0
expect_equal "port 0" "$(cat out)" $'caf\303\251\n\\x1b[2J\\xc2\\x9b\\xff\\x07\tend\nab'
expect_equal "port 1, from a pipe" "$(tracewalk dump - --port 1 < <(cat text.swo))" other
expect_equal "its bytes" "$(tracewalk dump text.swo --port 1 --format jsonl | jq -j .bytes)" 6f746865720a
expect_status 1 tracewalk dump text.swo --port 2
expect_match err 'nothing was written to that port.* 0, 1$'
expect_status 2 tracewalk dump text.swo --port 0 --packets
expect_status 2 tracewalk dump text.swo --port 256:0
expect_status 1 tracewalk profile text.swo
expect_match err 'traces no instructions'
expect_status 1 tracewalk report text.swo --section exceptions
expect_match err 'DWT_CTRL.EXCTRCENA'

# An STM: "hi" and a flag from master 65, and "!" from master 66, both on channel 0.
hex ff ff ff ff ff ff ff ff ff ff 0f 0f 30 41 51 96 86 ef 41 42 12 >text.stm
expect_equal "an STM's channel" "$(tracewalk dump text.stm --port 0)" $'hi\n!'
expect_equal "one master's" "$(tracewalk dump text.stm --port 66:0)" '!'

# Text that spells packets is no trace, and too few bytes need to be named.
seq 5 9 >numbers
hex 01 41 >short
for file in numbers short; do
	expect_status 1 tracewalk dump $file
	expect_match err 'is not trace.*--protocol.*itm'
done
expect_equal "--protocol" "$(tracewalk dump short --protocol itm --port 0)" A

cat >fw.s <<'END'
	.type idle, %function
idle:	nop
	b idle
	.size idle, 4
	.type work, %function
work:	nop; bx lr
	.size work, 4
END
clang-19 --target=thumbv7m-none-eabi -g -c fw.s -o fw.o
ld.lld-19 -N -e 0x8000 -Ttext=0x8000 fw.o -o fw.elf

{
	for address in 00 02 02 04 06 04 06; do
		hex 17 $address 80 00 00
	done
	hex 15 00 15 00 17 00 00 00 20
	# SysTick takes 100 ticks, of which IRQ 0 has 30. IRQ 1 is tail-chained, for 5.
	hex 0e 0f 10 c0 0a 0e 10 10 c0 14 0e 10 20 c0 1e 0e 0f 30 10 0e 0f 20 c0 31
	hex 0e 11 10 10 0e 11 20 50 0e 00 30 10
	# SysTick takes 40, and its exit is missing. Then an overflow leaves it untimed.
	hex 0e 0f 10 c0 0a 0e 00 30 c0 28 0e 0f 10 10 70 0e 0f 20 c0 20
} >dwt.swo

# rows KIND FILTER OPTION...
rows() {
	tracewalk report dwt.swo --elf fw.elf -q --format jsonl "${@:3}" |
		jq -sc "map(select(.kind == \"$1\") | $2)"
}
expect_equal functions "$(rows pc_samples '[.function, .count, .percent]')" \
	'[["work",4,40],["idle",3,30],[null,1,10]]'
expect_equal lines "$(rows pc_samples '[.line, .count]' --by line)" '[[6,4],[3,2],[2,1],[null,1]]'
expect_equal addresses "$(rows pc_samples .address --by address | jq -c '.[-1:]')" '["0x20000000"]'
expect_equal "two inputs" "$(rows pc_samples .count dwt.swo)" '[8,6,2]'
expect_equal events "$(rows event_total '"\(.name) \(.count)"')" \
	'["pc-sample 10","asleep 2","exception 5","overflow 1"]'
expect_equal exceptions \
	"$(rows exception_total '[.name, .count, .timed, .self_ticks, .ticks, .least_ticks, .most_ticks, .percent]')" \
	'[["SysTick",3,2,110,140,40,100,55],["IRQ 0",1,1,30,30,30,30,15],["IRQ 1",1,1,5,5,5,5,2.5]]'
expect_status 0 tracewalk report dwt.swo --elf fw.elf --section exceptions --format csv
expect_equal "rows of CSV" "$(wc -l <out)" 4
expect_status 1 tracewalk report dwt.swo --elf fw.elf --strict
expect_status 1 tracewalk report dwt.swo --by branch
expect_status 0 tracewalk dump dwt.swo --elf fw.elf
expect_match out 'pc_sample +time=10 0x8006 +work\+0x2'
expect_status 0 tracewalk info dwt.swo
expect_match out 'ITM +local timestamps, DWT'

# frames ID BYTE...: a frame for each byte, which is then padded.
frames() {
	local byte
	for byte in "${@:2}"; do
		hex "0$(($1 * 2 + 1))" "$byte" 01 00 00 00 00 00 00 00 00 00 00 00 00 00
	done
}
{
	frames 1 17 04 80 00 00 17 04 80 00 00
	frames 2 00 00 00 00 00 00 00 00 00 00 00 80 01 01 00 04 83 00 80 00 00 00 f7 f7
	frames 1 17 02 80 00 00
} >both.swo
expect_status 0 tracewalk report both.swo --elf fw.elf --strict --format jsonl
expect_equal "beside ETM" "$(jq -sc 'map(select(.function) | [.kind, .function, .instructions // .count])' out)" \
	'[["function","idle",4],["pc_samples","work",2],["pc_samples","idle",1]]'
