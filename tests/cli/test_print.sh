#!/usr/bin/env bash
# What info, dump and profile print, with plain names and hostile ones.
# shellcheck source=tests/cli/inputs.sh
source "$(dirname "$0")/inputs.sh"

link_app app
make_snapshot snapshot ETB_0

expect_status 0 tracewalk info snapshot
expect_match out '^Format: snapshot$'
expect_match out '^  ETM_0 .*ID 0x10  ETMv4.2  timestamps$'
expect_match out '^  ETB_0  33 bytes  1 run  unframed$'
expect_match out '^  found .*code.bin'
expect_no_match out emulated
tracewalk info snapshot --format jsonl |
	jq -r '[.kind, .size // .trace_id // .state] | join(" ")' >out
expect_text out <<'END'
capture 33
unit 16
buffer 33
binary found
END

tracewalk dump --packets snapshot >out
expect_text out <<'END'
offset  buffer  id    bytes                       kind            meaning
000000  ETB_0   0x10  00 00 00 00 00 00 00 00 00  async
                      00 00 80
00000c  ETB_0   0x10  01 01 00                    trace_info      info=0x0 speculation=0 threshold=0
00000f  ETB_0   0x10  04                          trace_on
000010  ETB_0   0x10  85 00 08 00 00 00 00 00 00  address         0x1000 EL0 non-secure AArch64
                      30
00001a  ETB_0   0x10  fb                          atom            EEN
00001b  ETB_0   0x10  f7                          atom            E
00001c  ETB_0   0x10  f7                          atom            E
00001d  ETB_0   0x10  95 03                       address         0x100c
00001f  ETB_0   0x10  f7                          atom            E
000020  ETB_0   0x10  f7                          atom            E
END

tracewalk dump trace.bin --elf app | grep -E 'range|target' >out
expect_text out <<'END'
00001a  raw     0x00  range           0x1000..0x1008   2  E branch          main (app)
00001a  raw     0x00  range           0x1000..0x1008   2  E branch          main (app)
00001a  raw     0x00  range           0x1000..0x1008   2  N branch          main (app)
00001b  raw     0x00  range           0x1008..0x100c   1  E call            main+0x8 (app)
00001c  raw     0x00  range           0x1014..0x1018   1  E return          leaf (app)
00001d  raw     0x00  target          0x100c                                main+0xc (app)
00001f  raw     0x00  range           0x100c..0x1010   1    isb             main+0xc (app)
000020  raw     0x00  range           0x1010..0x1014   1  E jump            main+0x10 (app)
END

tracewalk dump snapshot --raw --packets --elements --format jsonl >all
jq -c 'select(.offset >= 28) |
	[.kind, .offset, .buffer, .trace_id, .atoms // .address // .start, .taken]' all >out
expect_text out <<'END'
["atom",28,"ETB_0",16,"E",null]
["range",28,"ETB_0",16,"0x1014",true]
["address",29,"ETB_0",16,"0x100c",null]
["target",29,"ETB_0",16,"0x100c",null]
["atom",31,"ETB_0",16,"E",null]
["range",31,"ETB_0",16,"0x100c",null]
["raw",32,"ETB_0",16,null,null]
["atom",32,"ETB_0",16,"E",null]
["range",32,"ETB_0",16,"0x1010",true]
END
expect_equal 'raw bytes' "$(jq -j 'select(.kind == "raw").bytes' all)" \
	"$(od -An -v -tx1 trace.bin | tr -d ' \n')"

# An IRQ that returns to 0x1004.
{
	begin_trace
	bytes 06 1d 95 01
} >irq.bin
expect_status 0 tracewalk dump irq.bin --elf app
expect_match out 'exception +IRQ type=0xe return=0x1004$'

expect_status 0 tracewalk dump trace.bin --elf app --binary other
expect_no_match out range

# ID 0x10 has an A-sync and an Ignore. Then come ID 0x11's bytes, and ID 0x10's again.
bytes 21 00 00 00 00 00 00 00 00 00 00 00 80 70 23 00 \
	f6 f7 f6 f7 f6 f7 f6 f7 f6 f7 f6 f7 f6 f7 f6 01 \
	21 70 70 70 70 70 70 70 70 70 70 70 70 70 70 00 >frames.bin
expect_status 0 tracewalk dump --raw frames.bin --framing memory
expect_match out '^000000 .* raw +0x10: (00 ){11}80 70$'
expect_match out '^000010 .* raw +0x11: f7 f7 f6 '
tracewalk dump --raw frames.bin --framing memory --trace-id 16 --format jsonl |
	jq -c '[.offset, .data[].trace_id]' >out
printf '%s\n' '[0,16]' '[32,16]' | expect_text out
cat <(bytes ff ff ff 7f) frames.bin >port.bin
expect_status 0 tracewalk dump --raw port.bin --framing tpiu
expect_match out '^000010 .* raw +0x10: (00 ){11}80 70$'

expect_status 0 tracewalk profile trace.bin --elf app
expect_match err 'warning: app has no debug information'
expect_equal 'lines of advice' "$(wc -l <err)" 1
expect_text out <<'END'
5
400-404:3
408-408:1
40c-40c:1
410-410:1
414-414:1
0
4
404->400:2
408->414:1
410->400:1
414->40c:1
// build_id: 0x0123456789abcdef000000000000000000000000
// app

END

tracewalk profile trace.bin trace.bin --elf app --format jsonl | sed -n '1,3p;8p' >out
expect_text out <<'END'
{"kind":"profile","version":1,"has_end":true}
{"kind":"binary","path":"app","build_id":"0123456789abcdef"}
{"kind":"range","binary":"app","start":"0x1000","last":"0x1004","end":"0x1008","count":6,"not_taken":2,"instructions":2,"isa":"a64"}
{"kind":"branch","binary":"app","from":"0x1004","to_binary":"app","to":"0x1000","count":4}
END

# No name reaches the terminal as anything but text, and JSON stays valid.
hostile=$'a"\n\e[2J\xff\xc2\x9bz'
link_app "$hostile" $'l\e\xff'
make_snapshot odd $'B\e\xff"'
for command in info dump profile; do
	for input in trace.bin odd absent$'\e'; do
		tracewalk "$command" "$input" --elf "$hostile" >out 2>&1 || [ ! -e "$input" ]
		expect_match out '\\x1b|code.bin'
		expect_no_match out '[^ -~]'
	done
	tracewalk "$command" trace.bin --elf "$hostile" --format jsonl >out
	expect_no_match out '[^ -~]'
	expect_equal "$command's path" "$(jq -as 'map(.path // .binary // empty)[0]' out)" \
		'"a\"\n\u001b[2J\ufffd\u009bz"'
done

# Exception 0x0e is an IRQ on an A-profile core and PendSV on a Cortex-M; 0x18 is not ETMv4's.
# exception_names CONTEXT OPTION...
exception_names() {
	{
		head -c 25 trace.bin
		bytes "$1" 06 1d 95 00 06 31 95 00
	} >exceptions.bin
	tracewalk dump exceptions.bin --packets --elements --format jsonl -q "${@:2}" |
		jq -r 'select(.kind == "exception").name' | uniq | xargs
}
expect_equal 'of AArch64' "$(exception_names 30)" 'IRQ null'
expect_equal 'of an unknown core' "$(exception_names 00)" null
expect_equal 'of AArch32' "$(exception_names 00 --elf app)" 'IRQ null'

# LLVM's tools read neither a module nor big-endian code, so no command is shown for them.
echo '.type main, %function; main: nop; b.ne main; .size main, 8' >loop.s
llvm-mc-19 -g -triple aarch64 -filetype obj loop.s -o module.ko
llvm-mc-19 -g -triple aarch64_be -filetype obj loop.s -o big.o
ld.lld-19 -n -e 0 -Ttext=0x1000 big.o -o big
for file in module.ko big; do
	for format in bolt llvm-profgen; do
		expect_status 0 tracewalk profile trace.bin --elf $file@0x1000 --format $format -o profile
		expect_match err "$file is not a linked, little-endian ELF file"
		expect_no_match err next:
	done
done
