#!/usr/bin/env bash
# The real GDB, on emulated trace of a program whose path is known and on hand-made Cortex-M trace.
# shellcheck disable=SC2016 # the dollars are for GDB
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=tests/replay/firmware.sh
source "$source_dir/tests/replay/firmware.sh"

programs=$source_dir/tests/replay/programs
unwinder="source $source_dir/share/replay.py"

# debug ARGUMENTS COMMAND...: GDB's output goes to "out".
debug() {
	local command words=(-ex "target remote | tracewalk replay $1")
	for command in "${@:2}"; do
		words+=(-ex "$command")
	done
	# The status is that of the last command, which may be one that must fail.
	gdb-multiarch -nx -batch -l 120 "${words[@]}" >out 2>&1 </dev/null || true
	expect_no_match out 'internal-error|Python Exception|packet error|while parsing|Sanitizer|runtime error'
}

# expect_stops WHAT WORDS: the comments of the source lines that GDB showed; - for one without.
expect_stops() {
	expect_equal "$1" "$(sed -nE '/^(0x[0-9a-f]+\t)?[0-9]+\t/ { s|.*/\* (.*) \*/$|\1|p; t; s/.*/-/p }' out |
		paste -sd,)" "$2"
}

# expect_frames WHAT WORDS: each frame's function and line.
expect_frames() {
	expect_equal "$1" "$(sed -nE 's/^#[0-9]+ +(0x[0-9a-f]+ in )?([a-z_]+)( .*)? at .*:([0-9]+)$/\2:\4/p' out |
		paste -sd' ')" "$2"
}

line_of() {
	cat -n "$programs/$1" | awk -v mark="/* $2 */" 'index($0, mark) { print $1 }'
}

# A position-independent program, and libraries in a folder whose name is not plain XML.
ulimit -c 0
libraries="$PWD/a<b>&\"c\"}*#"
mkdir "$libraries"
aarch64-linux-gnu-gcc -g -shared -fPIC -o "$libraries/libstore.so" "$programs/library.c"
for name in first second; do
	aarch64-linux-gnu-gcc -g -shared -fPIC -DNAME=$name -Wl,-Ttext-segment=0x40000000 -o $name.so "$programs/library.c"
done
# The library's lines are in a file of their own.
llvm-objcopy-19 --only-keep-debug "$libraries/libstore.so" "$libraries/store.debug"
llvm-objcopy-19 --strip-debug --add-gnu-debuglink="$libraries/store.debug" "$libraries/libstore.so"
aarch64-linux-gnu-gcc -g -pie -o app "$programs/app.c" -L"$libraries" -lstore -Xlinker -rpath="$libraries"
record() {
	expect_status 139 tracewalk record --driver emulate -e "cs_etm/$1/u" -- ./app "${@:2}"
}

record retstack
debug perf.data 'monitor backtrace' 'x/i $pc' 'print $x0' 'print $sp' 'print pointer' \
	'print variable' 'print greeting' 'set var variable = 1' 'info sharedlibrary'
expect_match out 'the trace ends in an exception \(data fault\)'
expect_stops "the crash" stores
stack="store:$(line_of library.c stores) pass_on:$(line_of app.c 'passes on')"
stack+=" work:$(line_of app.c works) main:$(line_of app.c 'calls work')"
expect_frames "the stack" "$stack"
expect_match out '^=> 0x[0-9a-f]+ <store\+[0-9]+>:.str.w1, \[x0\]$'
expect_equal "values" "$(sed -n 's/^\$[0-9] = //p' out | paste -sd' ')" \
	'<unavailable> <unavailable> <unavailable> "a constant"'
expect_equal "a variable, read and written" "$(grep -c '^Cannot access memory' out)" 2
expect_match out ' Yes .*/libstore\.so$'

debug perf.data 'break count' 'ignore 1 99' reverse-continue 'info breakpoints' 'ignore 1 3' \
	continue step step delete 'break store' continue continue delete continue
expect_match out 'already hit 4 times'
expect_equal "ends" "$(grep -c '^No more reverse-execution history' out)" 2
expect_stops "breakpoints" "stores,counts,has counted,calls store,stores,stores,stores"
debug perf.data 'break count' reverse-continue delete reverse-step step step step 'list count' \
	'disassemble count'
expect_match out "^$(line_of app.c counts)"$'\t'
expect_match out '>:.ret$'
sed -i '/^[0-9]*\t[^\t}{]/,$d' out
expect_match out '^main \(.*\) at .*app\.c:'"$(line_of app.c 'calls count')"

# Single steps visit the instructions of the history, either way.
tracewalk history perf.data --last 300 --format jsonl | jq -r '.address // empty' >expected
printf '%s\n' 'define walk' 'set $i = 0' 'while $i++ < 300' '$arg0' 'printf "at %#lx\n", $pc' end end >walk.gdb
debug perf.data 'source walk.gdb' 'walk reverse-stepi' 'walk stepi'
diff <(tac expected; tail -n +2 expected) <(sed -n 's/^at //p' out | head -n 599) || fail "steps"

debug perf.data "break app.c:$(line_of app.c 'calls store')" reverse-continue step step
expect_stops "through the loader" "stores,calls store,-,stores"
expect_no_match out 'Unable to find'

debug perf.data "$unwinder" backtrace
expect_frames "GDB's own stack" "$stack"
debug perf.data "$unwinder" "break app.c:$(line_of app.c 'calls count')" reverse-continue delete \
	next next reverse-next reverse-next step finish
expect_stops "over calls" \
	"stores,calls count,calls store,calls work,calls store,calls count,counts,calls store"

# Two libraries at one address.
record timestamp plugins
debug perf.data 'set breakpoint pending on' 'break first' 'break second' reverse-continue \
	'print/x $pc' reverse-continue 'print/x $pc' continue
expect_equal "plugins" "$(grep -Eo '^Breakpoint [0-9], [a-z]+' out | paste -sd' ')" \
	"Breakpoint 2, second Breakpoint 1, first Breakpoint 2, second"
expect_equal "their addresses" "$(sed -n 's/^\$[0-9] = //p' out | uniq | wc -l)" 1

# One thread stores, the first counts, and another stores and crashes. The crash is where it starts.
hits() {
	sed -nE 's/.* hit Breakpoint [0-9]+, (0x[0-9a-f]+ in )?([a-z_]+) .*/\2/p' out | paste -sd' '
}
record timestamp threads
debug perf.data 'info threads' 'monitor backtrace' 'break work' 'break count' reverse-continue \
	reverse-continue reverse-continue reverse-continue continue continue continue
expect_equal "threads" "$(grep -Ec '^[* ] [0-9] +Thread [0-9]+ "app"' out)" 3
expect_match out '^\* [0-9] .* store \('
expect_frames "the stack after a list of threads" "${stack% *}"
expect_equal "hits in the order of time" "$(hits)" "work count work work count work"
first=$(tracewalk history perf.data -q --format jsonl | jq 'select(.tid == .pid).tid')
debug "perf.data --tid $first" 'thread apply all monitor position' 'info threads' \
	reverse-stepi 'thread apply all monitor position'
expect_equal "the thread that steps" \
	"$(grep ' is at ' out | sort | uniq -u | cut -d' ' -f2 | xargs)" "$first $first"
record "" threads
debug perf.data 'break work' 'break count' reverse-continue reverse-continue reverse-continue
expect_equal "hits without timestamps" "$(hits | xargs -n 1 | sort | xargs)" "count work work"

# Cortex-M: from the handler back through the fault to the start, and forwards again.
addresses() {
	sed -n 's/^at 0x80//p' out | xargs
}
sed -i 's/300/10/; s/%#lx/%#x/' walk.gdb
for target in thumbv7m-none-eabi 'thumbebv7m-none-eabi --be8'; do
	# shellcheck disable=SC2086 # it is several words
	firmware firmware.elf $target
	debug 'fault.bin --elf firmware.elf' 'source walk.gdb' 'monitor backtrace' 'walk reverse-stepi' \
		'info registers xpsr' 'x/x &variable' 'break faults' continue stepi 'x/i $pc'
	expect_equal "steps of $target" "$(addresses)" "14 16 14 12 10 08 06 0e 0c 02"
	expect_frames "a handler's stack" "on_fault:23 faults:19 main:11"
	expect_match out '^#1 +\[exception: HardFault\]$'
	expect_match out '^xpsr +<unavailable>'
	expect_match out 'Cannot access memory'
	expect_match out '^=> 0x8012 <faults\+2>:.str.r0, \[r1'
done
firmware firmware.elf thumbv7m-none-eabi
debug 'late.bin --elf firmware.elf' reverse-continue 'monitor backtrace'
expect_frames "a caller from before the trace" "leaf:14 main:9"

where='printf "at %#x\n", $pc'
debug 'gap.bin --elf firmware.elf' reverse-continue "$where" reverse-continue "$where" stepi stepi \
	"$where" stepi "$where" 'monitor gaps pass' reverse-continue "$where"
expect_equal "stops at a gap" "$(addresses)" "06 00 02 06 00"
expect_equal "its reason" "$(grep -A 1 -E '^The trace has a gap (before|after)' out | grep -c overflow)" 2

# GDB steps in 32-bit code without call frame information only if it is given the stack.
firmware bare.elf thumbv7m-none-eabi --strip-debug
debug 'fault.bin --elf bare.elf' "$unwinder" 'source walk.gdb' 'walk reverse-stepi' nexti "$where"
expect_equal "steps without debug information" "$(addresses)" "14 16 14 12 10 08 06 0e 0c 02 06"
