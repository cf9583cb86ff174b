# shellcheck shell=bash
# Small inputs for the command's tests, made in the current folder.
# shellcheck source=tests/support/test.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"

# bytes HEX...
bytes() {
	printf '%b' "$(printf '\\x%s' "$@")"
}

# expect_text FILE: it must equal standard input.
expect_text() {
	diff -u - "$1" >&2 || fail "$1 is not as expected"
}

# expect_error STATUS REGEX ARGUMENT...: tracewalk must fail with that message, and print nothing.
expect_error() {
	expect_status "$1" tracewalk "${@:3}"
	expect_match err "$2"
	expect_text out </dev/null
}

# A-sync, Trace Info and Trace On, then address 0x1000 in non-secure EL0.
begin_trace() {
	bytes 00 00 00 00 00 00 00 00 00 00 00 80 01 01 00 04 85 00 08 00 00 00 00 00 00 30
}

# main at 0x1000: nop; b.ne main; bl leaf; isb; b main. leaf at 0x1014: ret.
bytes 1f 20 03 d5 e1 ff ff 54 03 00 00 94 df 3f 03 d5 fc ff ff 17 c0 03 5f d6 >code.bin

# Three times round the loop, the call, the return to 0x100c, the isb and the jump.
{
	begin_trace
	bytes fb f7 f7 95 03 f7 f7
} >trace.bin

# link_app FILE [LEAF]: the same code as an ELF file, in which it lies at offset 0x400.
link_app() {
	local leaf=${2:-leaf}
	llvm-mc-19 -triple aarch64 -filetype obj -o app.o <<-EOF
		.type main, %function; .type "$leaf", %function
		.p2align 10
		main: .incbin "code.bin", 0, 20; .size main, 20
		"$leaf": .incbin "code.bin", 20; .size "$leaf", 4
	EOF
	echo 'SECTIONS { .text 0x1000 : { *(.text) } }' >app.ld
	ld.lld-19 -n -T app.ld -e 0x1000 --build-id=0x0123456789abcdef app.o -o "$1"
}

# make_snapshot FOLDER BUFFER: trace.bin and code.bin, as the trace of ID 0x10.
make_snapshot() {
	mkdir "$1"
	cp trace.bin code.bin "$1"
	printf '%s\n' '[snapshot]' version=1.0 '[device_list]' device0=cpu.ini device1=etm.ini \
		'[trace]' metadata=trace.ini >"$1/snapshot.ini"
	printf '%s\n' '[device]' name=cpu_0 class=core type=Cortex-A53 \
		'[dump]' file=code.bin address=0x1000 >"$1/cpu.ini"
	printf '%s\n' '[device]' name=ETM_0 class=trace_source type=ETM4 '[regs]' \
		TRCCONFIGR=0x801 TRCTRACEIDR=0x10 TRCIDR0=0x28000ea1 TRCIDR1=0x4100f423 \
		TRCIDR2=0x488 TRCIDR8=0 >"$1/etm.ini"
	printf '%s\n' '[trace_buffers]' buffers=buffer0 '[buffer0]' "name=$2" file=trace.bin \
		format=source_data '[source_buffers]' "ETM_0=$2" '[core_trace_sources]' \
		cpu_0=ETM_0 >"$1/trace.ini"
}
