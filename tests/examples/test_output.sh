#!/usr/bin/env bash
# The programs in examples/ print what their code and trace imply.
# shellcheck source=tests/support/test.sh
. "$(dirname "$0")/../support/test.sh"

expect_status 0 "$build/examples/from_memory"
diff - out <<'EOF'
ran 0x400000-0x400008, taken
ran 0x40000c-0x400014, taken
ran 0x40000c-0x400014, taken
ran 0x40000c-0x400014, not taken
ran 0x400014-0x400018, taken
ran 0x400008-0x40000c, taken
loop: branch 0x4 -> 0xc, count 1
loop: branch 0x8 -> 0x0, count 1
loop: branch 0x10 -> 0xc, count 2
loop: branch 0x14 -> 0x8, count 1
EOF

# The same program and trace, as files.
llvm-mc-19 -triple=aarch64 -filetype=obj -o loop.o <<'EOF'
main:	mov x0, #3
	bl spin
	b main
spin:	subs x0, x0, #1
	b.ne spin
	ret
EOF
ld.lld-19 -e 0 -Ttext=0x400000 loop.o -o loop
printf '\0\0\0\0\0\0\0\0\0\0\0\x80\1\1\0\4\x85\0\0\x40\0\0\0\0\0\x30\xf7\xfb\xf7\x95\2\xf7' >trace

expect_status 0 "$build/examples/count_file" trace loop
expect_equal functions "$(cat out err)" $'3 main loop\n7 spin loop'

for piece in 1 7 4096; do
	expect_status 0 "$build/examples/stream" trace loop $piece
	expect_equal instructions "$(cat out err)" 10
done
expect_status 2 "$build/examples/stream" trace loop 0

# bl, b.ne both ways, ret and b.
expect_status 0 "$build/examples/edge_map" trace loop
expect_equal edges "$(cat out err)" 5
expect_status 1 "$build/examples/edge_map" trace absent

ld.lld-19 -e 0 -Ttext=0x500000 loop.o -o elsewhere
expect_status 0 "$build/examples/count_file" trace elsewhere
expect_match err '^lost: no_mapping'

expect_status 1 "$build/examples/count_file" absent
expect_match err '^absent: No such file'
expect_status 2 "$build/examples/count_file"

# The last branches of a recorded program, backwards: b.ne is taken twice, after the bl.
llvm-mc-19 -triple=aarch64 -filetype=obj -o exits.o <<'EOF'
	mov x0, #3
	bl 1f
	nop
1:	subs x0, x0, #1
	b.ne 1b
	mov x8, #93
	svc #0
EOF
ld.lld-19 -e 0x400000 -Ttext=0x400000 exits.o -o exits
tracewalk record -q --driver emulate -o exits.data -- ./exits
expect_status 0 "$build/examples/last_branches" exits.data /
expect_equal branches "$(cut -d' ' -f3 out | xargs)" '0x400010 0x400010 0x400004'
expect_status 1 "$build/examples/last_branches" absent /

# spe_record EVENTS OPERATION: PC, events, operation, total latency, data address and End.
spe_record() {
	printf '\xb0\x10\0\x40\0\0\0\0\x80\x52%b\0\x49%b\x98\x2a\0\xb2\0\x20\0\0\0\0\0\0\1' "$@"
}
# A load that hit, a load that missed, and a store that missed.
{
	spe_record '\x06' '\x00'
	spe_record '\x0e' '\x00'
	spe_record '\x0e' '\x01'
} >samples
expect_status 0 "$build/examples/slow_loads" samples
expect_equal loads "$(cat out)" '0x400010 read 0x2000 in 42 cycles'
expect_status 1 "$build/examples/slow_loads" absent
