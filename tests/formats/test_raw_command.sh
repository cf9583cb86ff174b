#!/usr/bin/env bash
# Raw trace with ELF files of each class and byte order, and a snapshot, through the command.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# link NAME TARGET [LLD FLAG...]: a loop of two instructions at 0x8000, and then a third.
link() {
	local name=$1 target=$2
	shift 2
	printf 'loop: nop\nbne loop\nb loop\n' >loop.s
	clang-19 --target="$target" -c loop.s -o loop.o
	ld.lld-19 -N -e 0x8000 -Ttext=0x8000 "$@" loop.o -o "$name"
}

# trace FILE BYTES: a sync, BYTES for the address and context, and the atoms E, E, N.
trace() {
	printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x04%b\xf7\xf7\xf6' "$2" >"$1"
}

# expect_loop END ARGS...: the loop ran three times, and was left once.
expect_loop() {
	local end=$1
	shift
	expect_status 0 tracewalk profile --strict --format jsonl "$@"
	expect_equal "$*" "$(jq -r 'select(.kind == "range") |
		"\(.start) \(.end) \(.count) \(.not_taken)"' out)" "0x8000 $end 3 1"
}

trace a64.bin '\x82\x00\x40\x00\x00\x31'
trace a32.bin '\x82\x00\x40\x00\x00\x21'
trace t32.bin '\x83\x00\x80\x00\x00\x00'
while read -r target input end flag; do
	link "$target.elf" "$target" ${flag:+"$flag"}
	expect_loop "$end" "$input" --elf "$target.elf"
done <<-'EOF'
	aarch64-none-elf a64.bin 0x8008
	aarch64_be-none-elf a64.bin 0x8008
	armv7a-none-eabi a32.bin 0x8008
	armebv7a-none-eabi a32.bin 0x8008 --be8
	armebv7r-none-eabi a32.bin 0x8008
	thumbv8m.main-none-eabi t32.bin 0x8004
	thumbebv7m-none-eabi t32.bin 0x8004 --be8
EOF

# A context ID and a VMID need no registers.
trace context.bin '\x82\x00\x40\x00\x00\xf1\x07\x01\x02\x03\x04'
expect_loop 0x8008 context.bin --elf aarch64-none-elf.elf

# Code that was moved, as ELF and as plain bytes.
trace moved.bin '\x82\x00\x40\x05\x00\x31'
expect_loop 0x8008 moved.bin --elf aarch64-none-elf.elf@0x58000
llvm-objcopy-19 -O binary aarch64-none-elf.elf code.bin
expect_loop 0x8008 a64.bin --image code.bin@0x8000

# Firmware that runs where it is stored, and not only where it is copied to.
echo 'SECTIONS { .text 0x8000 : AT(0x58000) { *(.text) } }' >stored.ld
link stored.elf thumbv7m-none-eabi -T stored.ld
trace stored.bin '\x83\x00\x80\x05\x00\x00'
expect_loop 0x8004 stored.bin --elf stored.elf
expect_loop 0x8004 t32.bin --elf stored.elf

# Only a Cortex-M's trace needs no context. A vector table tells the profile, and so does the trace.
llvm-objcopy-19 -O binary thumbv8m.main-none-eabi.elf thumb.bin
printf '\0\0\1\x20\1\x80\0\0\1\x80\0\0\1\x80\0\0' | cat - thumb.bin >flash.bin
trace no-context.bin '\x9b\x00\x80\x00\x00'
expect_loop 0x8004 no-context.bin --image flash.bin@0x7ff0
expect_loop 0x8004 no-context.bin --image thumb.bin@0x8000

# An unfilled buffer, which under gzip expands to far more than any trace does.
cp t32.bin unfilled.bin
truncate -s 1M unfilled.bin
expect_loop 0x8004 unfilled.bin --elf stored.elf
gzip -k unfilled.bin
head -c 16M /dev/zero | gzip >zeros.gz
for _ in $(seq 24); do cat zeros.gz; done >>unfilled.bin.gz
expect_loop 0x8004 unfilled.bin.gz --elf stored.elf
gzip <t32.bin >>unfilled.bin.gz
expect_status 1 tracewalk profile unfilled.bin.gz --elf stored.elf
expect_match err 'expands past the limit'
gzip <t32.bin >padded.gz
truncate -s 4K padded.gz
expect_loop 0x8004 padded.gz --elf stored.elf

# An instruction in an IT block has its condition, in a listing and in a history.
printf '%s\n' .thumb_func 'f: it gt' 'addgt r2, r0, #3' 'adds r2, r0, #3' 'bne f' '.size f, 8' >it.s
clang-19 --target=thumbv7m-none-eabi -c it.s -o it.o
ld.lld-19 -N -e 0x8000 -Ttext=0x8000 it.o -o it.elf
for command in history 'report --annotate f'; do
	# shellcheck disable=SC2086 # it is several words
	tracewalk $command t32.bin --elf it.elf --format jsonl >out
	expect_equal "$command" "$(jq -rs 'map(.text // empty)[1:3] | join("; ")' out)" \
		'addgt r2, r0, #3; adds r2, r0, #3'
done

link m0.elf thumbv6m-none-eabi
expect_status 1 tracewalk profile t32.bin --elf m0.elf
expect_match err 'm0.elf: .*Armv6-M.*no ETM'
expect_status 1 tracewalk profile loop.s --elf stored.elf
expect_match err 'loop.s: is not trace'
expect_status 1 tracewalk profile stored.elf
expect_match err 'is an ELF file, not trace'

printf '%s\n' '[device_list]' 0=cpu.ini 1=etm.ini '[trace]' metadata=trace.ini >snapshot.ini
printf '%s\n' '[trace_buffers]' buffers=b '[b]' name=ETB file=a64.bin >trace.ini
printf '%s\n' '[device]' name=etm class=trace_source type=ETM4 \
	'[regs]' TRCCONFIGR=0 TRCIDR0=0 TRCIDR2=0x488 >etm.ini
printf '%s\n' '[device]' name=cpu class=core type=Cortex-A53 \
	'[dump]' file=code.bin address=0x8000 length=12 >cpu.ini
expect_loop 0x8008 .
expect_loop 0x8008 snapshot.ini
truncate -s 64K a64.bin
expect_loop 0x8008 .
rm code.bin
expect_status 1 tracewalk profile .
expect_match err 'code.bin'
expect_loop 0x8008 . --elf aarch64-none-elf.elf
