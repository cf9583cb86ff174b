#!/usr/bin/env bash
# Output files, the summary of losses, and --strict.
# shellcheck source=tests/cli/inputs.sh
source "$(dirname "$0")/inputs.sh"

profile=(tracewalk profile trace.bin --image code.bin@0x1000)
"${profile[@]}" >want
mkdir to

expect_files() {
	expect_equal "files in $1" "$(find "$1" -mindepth 1 -printf '%P\n' | sort | paste -sd ' ')" "$2"
}

# A file keeps its mode, a link stays a link, and other things are written in place.
echo old >to/file
chmod 640 to/file
ln -s file to/link
ln -s new to/dangling
mkfifo to/fifo
"${profile[@]}" -o to/link
"${profile[@]}" -o to/dangling
"${profile[@]}" -o to/fifo &
expect_text want <to/fifo
wait $!
expect_text want <to/file
expect_text want <to/new
expect_equal modes "$(stat -c %A to/file to/link to/fifo | cut -c 1-4 | xargs) $(stat -c %a to/file)" \
	'-rw- lrwx prw- 640'
expect_files to 'dangling fifo file link new'
echo first >log
"${profile[@]}" -o /dev/stdout >>log
cat <(echo first) want | expect_text log
rm to/*

# A failure leaves what was there.
echo old >to/file
expect_error 1 'profile is empty' profile trace.bin -o to/file
expect_error 1 'cannot write absent/file: No such' dump trace.bin -o absent/file
expect_error 1 'names a folder' dump trace.bin -o to
{
	begin_trace
	head -c 20000 /dev/zero | tr '\0' '\367'
} >long.bin
(
	ulimit -f 1
	expect_error 1 'cannot write to/file: File too large' dump --packets long.bin -o to/file
)
expect_status 1 bash -c 'tracewalk dump --packets trace.bin >/dev/full'
expect_match err 'standard output: No space left'
tracewalk dump --packets long.bin 2>err | head -n 1 >out
expect_text err </dev/null

mkfifo slow
ulimit -c 0
for signal in INT TERM HUP SEGV; do
	env --default-signal ASAN_OPTIONS=handle_segv=0 tracewalk dump - -o to/file <>slow &
	until compgen -G 'to/.tracewalk*' >/dev/null; do
		kill -0 $!
		sleep 0.01
	done
	kill -s "$signal" $!
	expect_status $((128 + $(kill -l "$signal"))) wait $!
done
expect_files to file
echo old | expect_text to/file

make_snapshot snapshot ETB_0
ln -s trace.bin alias
for file in trace.bin alias code.bin; do
	expect_error 1 'part of the input' "${profile[@]:1}" -o "$file"
done
printf '%s\n' '[dump2]' file=idle.bin address=0x8000 >>snapshot/cpu.ini
cp code.bin snapshot/idle.bin
mv snapshot/etm.ini etm.txt
ln -s ../etm.txt snapshot/etm.ini
ln snapshot/cpu.ini hard
for input in snapshot snapshot/snapshot.ini; do
	for file in snapshot/* etm.txt hard; do
		expect_error 1 'part of the input' dump $input -o "$file"
	done
done
# Files that are opened late: a later input's, a binary, its debug file, and its source.
expect_error 1 'part of the input' profile trace.bin snapshot --image code.bin@0x1000 -o hard
mkdir root
printf '.type main, %%function\nmain: nop\nb.ne main\n.incbin "code.bin", 8\n.size main, 24\n' >app.s
llvm-mc-19 -g -triple aarch64 -filetype obj app.s -o app.o
ld.lld-19 -n -e 0 -Ttext=0x1000 --build-id app.o -o app.debug
llvm-objcopy-19 -g --add-gnu-debuglink=app.debug app.debug app
tracewalk profile trace.bin --elf app --format jsonl -o saved
for file in app app.debug app.s; do
	expect_error 1 'part of the input' report saved --sysroot . --annotate main -o $file
	expect_error 1 'part of the input' profile saved --sysroot . --format lcov -o $file
done
expect_match app.s '^main: nop$'
# In a folder, by itself or through a link.
cp saved root/app.jsonl
expect_error 1 'part of the input' profile root/app.jsonl --format jsonl -o root/
ln -sf ../saved root/app.jsonl
expect_error 1 'part of the input' profile root/app.jsonl --format jsonl -o root/
cp trace.bin snapshot/code.bin.jsonl
sed -i s/=trace.bin/=code.bin.jsonl/ snapshot/trace.ini
expect_error 1 'part of the input' profile snapshot --format jsonl -o snapshot/
sed -i s/=code.bin.jsonl/=trace.bin/ snapshot/trace.ini
sed -i '/dump2/,$d' snapshot/cpu.ini
# What perf record --kcore leaves.
mkdir -p kcore/kcore_dir
cp "$source_dir/examples/capture/perf.data" kcore/data
echo symbols | tee kcore/kcore_dir/kallsyms >kcore/kcore_dir/modules
for file in kcore/data kcore/kcore_dir/*; do
	expect_error 1 'part of the input' info kcore -o "$file"
done
for _ in first again; do tracewalk info kcore -q -o kcore/notes; done
"${profile[@]}" | expect_text want

# A folder gets a file a binary. The code is cut in three, under awkward names.
mkdir a b
head -c 8 code.bin >a/Lib
head -c 20 code.bin | tail -c 12 >b/lib
tail -c 4 code.bin >$'..\n x'
parts=(trace.bin --image a/Lib@0x1000 --image b/lib@0x1008 --image $'..\n x@0x1014')
tracewalk profile "${parts[@]}" -o new/folder/
expect_files new/folder 'Lib.autofdo.txt _.__x.autofdo.txt lib~2.autofdo.txt'
expect_match new/folder/lib~2.autofdo.txt '^1008->0:1$'
ln -sf ../../to/file new/folder/Lib.autofdo.txt
tracewalk profile "${parts[@]}" -o new/folder
echo old | expect_text to/file
tracewalk profile "${parts[@]}" --binary '^b/' | expect_text new/folder/lib~2.autofdo.txt
expect_error 1 "--binary 'zz' matches nothing.*a/Lib, b/lib" profile "${parts[@]}" --binary zz

# Two overflows, each followed by a fresh start.
{
	cat trace.bin
	bytes 00 05
	cat trace.bin
	bytes 00 05
	cat trace.bin
} >lossy.bin
for command in dump profile; do
	lossy=(tracewalk "$command" lossy.bin --image code.bin@0x1000)
	expect_status 0 "${lossy[@]}"
	expect_match err '^tracewalk: lossy.bin: .*overflowed.*2 times, first at offset 0x21.*trace less'
	expect_equal 'lines of losses' "$(wc -l <err)" 1
	expect_status 0 "${lossy[@]}" --quiet
	expect_text err </dev/null
	expect_status 1 "${lossy[@]}" --strict --quiet -o to/strict
	expect_match err overflowed
	expect_files to file
	expect_status 0 tracewalk "$command" snapshot --strict
	expect_text err </dev/null
done
expect_error 1 'strict' profile lossy.bin --image code.bin@0x1000 --strict -o to/folder/
expect_files to file

# Bit 0 of an address marks Thumb code, and is no part of where an image lies.
tracewalk profile trace.bin --image code.bin@0x1001 | expect_text want

expect_status 0 tracewalk dump snapshot --reg TRCCONFIGR=1
expect_match err '--reg are for raw trace'

# Each empty profile has its cause.
expect_error 1 'empty: the binaries.*--elf' profile trace.bin
expect_match err 'address 0x1000'
begin_trace >idle.bin
expect_error 1 'empty: the trace shows no instruction' profile idle.bin --image code.bin@0x1000
expect_error 1 'empty: the filter' profile snapshot --buffer other
expect_error 1 'empty: the filter' profile snapshot --tid 7
rm snapshot/code.bin
expect_error 1 'no code.*code.bin.*No such file' profile snapshot
for number in {1..20}; do
	printf '%s\n' "[dump$number]" "file=absent$number" "address=0x${number}0000"
done >>snapshot/cpu.ini
expect_status 0 tracewalk info snapshot
expect_equal 'lines for 21 losses of one reason' "$(wc -l <err)" 9
expect_match err 'and 13 more'
: >snapshot/trace.bin
expect_error 1 'empty: the input holds no trace' profile snapshot
expect_status 0 tracewalk dump snapshot
expect_text out </dev/null
