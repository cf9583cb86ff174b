#!/usr/bin/env bash
# Input that asks for endless time or memory, under a cap on both.
# shellcheck source=tests/limits/limits.sh
source "$(dirname "$0")/limits.sh"

# with_huge_words FILE FROM TO ARGUMENT...: "huge" is the file with each word in turn made huge.
with_huge_words() {
	local at
	le 8 0x7ffffff07ffffff0 >word
	for ((at = $2; at < $3; at += 8)); do
		cp "$1" huge
		dd if=word of=huge bs=1 seek="$at" conv=notrunc status=none
		survives "${@:4}"
	done
}

# Huge counts and sizes: in perf.data's header and first records, and in ELF's headers.
with_huge_words perf.data 8 104 profile huge --sysroot .
data=$(od -An -tu8 -j 40 -N 8 perf.data)
with_huge_words perf.data $((data)) $((data + 160)) profile huge --sysroot .
with_huge_words primes 24 120 report perf.data --elf huge --by line

make_snapshot snapshot ETB
printf '%s\n' '[dump2]' file=code.bin address=0x2000 length=0x7fffffffffffffff >>snapshot/cpu.ini
expect_status 0 capped profile snapshot
expect_match err 'code.bin'
# past_limit FILE MESSAGE: a snapshot with standard input added to that file is refused.
past_limit() {
	rm -rf large
	make_snapshot large ETB
	cat >>"large/$1"
	expect_status 1 capped info large
	expect_match err "past the limit of $2"
}
echo '[buffer0]' | repeat 512 | past_limit trace.ini '512 buffers'
echo '[dump]' | repeat 16384 | past_limit cpu.ini '10000 faults'
printf '[dump]\nfile=code.bin\naddress=0\n' | repeat 65536 | past_limit cpu.ini '65536 dumps'
{
	printf 'simpleperf:EtmBranchList'
	le 4 1
	le 1 0
	le 4 0xffffffff
} >huge.list
expect_status 1 capped profile huge.list
expect_match err 'cut short'
{
	printf '{"kind":"profile","version":1,"more":'
	printf '[' | repeat 65536
} >deep.jsonl
expect_status 1 capped profile deep.jsonl
expect_match err 'line 1.*too deep, past the limit of 32'

# elf_header SECTIONS: for AArch64, with one segment of code, and the section headers right after.
elf_header() {
	bytes 7f 45 4c 46 02 01 01
	le 1 0 0 0 0 0 0 0 0 0
	le 2 2 183 1 0
	le 8 0x1000 64 144
	le 2 0 0 64 56 1 64 "$1" 0
	le 4 1 5
	le 8 120 0x1000 0x1000 24 24 4
	cat code.bin
}

# section TYPE OFFSET SIZE LINK
section() {
	le 4 0 "$1"
	le 8 4 0 "$2" "$3"
	le 4 "$4" 0
	le 8 4 24
}

# Many sections of notes that are all the same 4 MiB, and many symbols with one name of 4 MiB.
{
	elf_header 32768
	section 7 $((144 + 64 * 32768)) $((4 << 20)) 0 | repeat 32768
	head -c 4M /dev/zero
} >notes.elf
expect_status 0 capped profile trace.bin --elf notes.elf
{
	elf_header 3
	section 0 0 0 0
	section 2 336 $((24 * 8192)) 2
	section 3 $((336 + 24 * 8192)) $(((4 << 20) + 1)) 0
	le 8 0x1001200000000 0x1000 24 | repeat 8192
	printf x | repeat $((4 << 20))
	bytes 00
} >aliases.elf
expect_status 0 capped report trace.bin --elf aliases.elf
expect_match out xxxx

# A Q element of 2^32 - 1 instructions, and a commit and a cancel of as many elements.
for packet in 'a5 01' 2d 2e; do
	{
		begin_trace
		# shellcheck disable=SC2086 # each word is a byte
		bytes $packet ff ff ff ff 0f f7
	} | repeat 1024 >counts.bin
	expect_status 0 capped dump counts.bin --image code.bin@0x1000 \
		--reg TRCIDR0=0x18000 --reg TRCIDR8=0xffffffff
done

# Bombs that would expand to gigabytes: gzip, zstd in perf.data, and zstd in a branch list.
head -c 16M /dev/zero | gzip | repeat 4096 >bomb.gz
expect_status 1 capped info bomb.gz
expect_match err 'expands past the limit'
# zstd_run BLOCKS: a frame whose blocks each repeat a byte 128 Ki times. As records, these are sound.
zstd_run() {
	bytes 28 b5 2f fd 00 38
	bytes 02 00 10 78 | repeat "$1"
	bytes 01 00 00
}
{
	printf PERFILE2
	le 8 16
	{
		le 2 81 0 0 $((8 + 6 + 4 * 8192 + 3))
		zstd_run 8192
	} | repeat 64
} >bomb.data
expect_status 1 capped info bomb.data
expect_match err 'expands past the limit'
{
	printf 'simpleperf:EtmBranchList'
	le 4 1
	le 1 1
	le 4 $((6 + 4 * 32768 + 3))
	zstd_run 32768
} >bomb.list
# This one is expanded in memory.
mebibytes=1024 expect_status 1 capped profile bomb.list
expect_match err 'past the limit'

# Speculation that is never resolved: a million atoms, and as many addresses behind one atom.
for packets in 'f7' '95 01' 'f7 2e 00'; do
	{
		begin_trace
		bytes f7
		# shellcheck disable=SC2086 # each word is a byte
		bytes $packets | repeat 1048576
	} >endless.bin
	survives profile endless.bin --image code.bin@0x1000 --reg TRCIDR8=0xffffffff
	expect_match err 'specul'
done

# An image of zeros has no branch, so each atom could walk all of it.
truncate -s 64M zeros.bin
{
	begin_trace
	bytes 9a 00 08 00 00 f7 | repeat 2048
} >wander.bin
for command in profile dump history; do
	survives "$command" wander.bin --image zeros.bin@0x1000
	expect_match err 'straight code'
done

# link_with_supplement PATH: a program whose one unit has its folder's name in that file, as dwz does.
link_with_supplement() {
	llvm-mc-19 -triple aarch64 -filetype obj -o supplemented.o <<-EOF
		.incbin "code.bin"
		.section .debug_abbrev; .uleb128 1, 0x11, 0, 0x11, 1, 0x12, 0xb, 0x1b, 0x1f21, 0, 0, 0
		.section .debug_info; .long 21; .short 4; .long 0; .byte 8, 1; .quad 0x1000; .byte 24
		.long 0
		.section .gnu_debugaltlink; .asciz "$1"; .quad 1, 2
	EOF
	ld.lld-19 -n -e 0 -Ttext=0x1000 supplemented.o -o supplemented
}

# Paths that name a FIFO that nobody writes to, or a device without end.
mkfifo fifo
mkdir root
tracewalk profile perf.data --sysroot . --format branch-list -o primes.list 2>err
for special in "$PWD/fifo" /dev/zero; do
	ln -sf "$special" root/primes
	for input in perf.data primes.list; do
		expect_status 1 capped profile "$input" --sysroot root
		expect_match err 'not a regular file'
	done
	for file in snapshot.ini trace.ini cpu.ini etm.ini trace.bin code.bin; do
		rm -r snapshot
		make_snapshot snapshot ETB
		ln -sf "$special" "snapshot/$file"
		expect_status 1 capped profile snapshot
		expect_match err "$file"
	done
	expect_status 1 capped profile trace.bin --elf "$special"
	expect_status 1 capped profile trace.bin --image "$special@0x1000"
	expect_match err 'not a regular file'

	# Debug information can name a source file, a debug file and a supplementary file.
	printf '.file 1 "%s"\n.loc 1 1\n.type main, %%function\nmain: nop\n.incbin "code.bin", 4\n' \
		"$special" | llvm-mc-19 -g -triple aarch64 -filetype obj -o named.o
	ld.lld-19 -n -e 0 -Ttext=0x1000 named.o -o named
	expect_status 0 capped report trace.bin --elf named --annotate main
	cp named named.debug
	llvm-objcopy-19 -g --add-gnu-debuglink=named.debug named stripped
	ln -sf "$special" named.debug
	expect_status 0 capped report trace.bin --elf stripped --by line
	rm named.debug
	echo 'int main(void) { return 0; }' >split.c
	clang-19 --target=aarch64-linux-gnu -g -gsplit-dwarf -c split.c
	ld.lld-19 -n -e 0 -Ttext=0x1000 split.o -o split
	ln -sf "$special" split.dwo
	expect_status 0 capped profile trace.bin --elf split --format lcov
	rm split.dwo
	for path in "$special" root/primes; do
		link_with_supplement "$path"
		expect_status 0 capped report trace.bin --elf supplemented --by line
	done
done
expect_status 1 capped info /dev/zero
expect_match err device
