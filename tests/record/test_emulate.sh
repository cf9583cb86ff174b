#!/usr/bin/env bash
# The emulated driver: what profile makes of its captures is what really ran.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=tests/record/truth.sh
source "$source_dir/tests/record/truth.sh"

ulimit -c 0
programs=$source_dir/tests/record/programs
for step in 1 2 3; do
	aarch64-linux-gnu-gcc -O1 -shared -fPIC -DSTEP=$step -o libwork$step.so "$programs/library.c"
done
aarch64-linux-gnu-gcc -O1 -fPIE -c "$programs/guest.c"
aarch64-linux-gnu-gcc -o app guest.o -L. -lwork1 -Wl,-rpath,"$PWD"
aarch64-linux-gnu-gcc -o static guest.o "$programs/library.c" -static 2>/dev/null

# packets: those of perf.data, into "packets".
packets() {
	tracewalk dump perf.data --packets --format jsonl >packets
}

# Shared libraries, and the program's arguments, output and status.
record 7 cs_etm//u -- ./app plain "two words"
expect_equal "output" "$(cat said)" "499 4950 two words"
expect_match told '^to standard error$'
expect_match told 'wrote perf.data, with [0-9]+ bytes of emulated trace'
expect_truth --strict
expect_equal "ticks" "$(runs_of tick)" 1000
expect_match out 'libwork1\.so'
expect_match out 'libc\.so\.6'

# Each term and sink.
record 7 cs_etm//u -- ./static plain
expect_truth --strict
packets
expect_no_match packets '"kind":"(timestamp|cycle_count)"|context_id'
addresses=$(grep -c '"kind":"address"' packets)
for terms in retstack branch_broadcast timestamp cycacc,cc_threshold=20 contextid @trbe0 \
	@trbe0,retstack,timestamp,cycacc,contextid; do
	record 7 "cs_etm/$terms/u" -- ./static plain
	expect_truth --strict
	expect_equal "ticks with $terms" "$(runs_of tick static)" 1000
	packets
	now=$(grep -c '"kind":"address"' packets)
	case $terms in
	retstack) [ "$now" -lt $((addresses * 2 / 3)) ] || fail "the return stack saved nothing" ;;
	branch_broadcast) [ "$now" -gt "$addresses" ] || fail "no branch was broadcast" ;;
	timestamp) expect_match packets '"kind":"timestamp"' ;;
	cycacc*) expect_match packets '"kind":"cycle_count".*"cycles":2[0-9][,}]' ;;
	contextid) expect_match packets 'context_id' ;;
	@trbe0) tracewalk info perf.data >about && expect_match about 'ETE' ;;
	esac
done
tracewalk info perf.data >about
expect_match about '[Ee]mulated'

# Debian's perf counts the same instructions.
for sink in tmc_etr0 trbe0; do
	record 0 "cs_etm/@$sink/u" -- ./app threads
	expect_truth --strict
	expect_equal "ticks in threads" "$(runs_of tick)" 12000
	perf report --stdio --itrace=i1i --sort dso >by_perf 2>err || fail "perf: $(cat err)"
	expect_equal "instructions by perf" "$(awk '/^# Event count/ { print $NF }' by_perf)" \
		"$(jq -n '[inputs | select(.kind == "range") | .count * .instructions] | add' out)"
done

# Signals. A call that one hides is neither lost nor counted twice.
for terms in "" retstack,timestamp; do
	record 0 "cs_etm/$terms/u" -- ./app signals
	expect_truth --strict
	read -r ticks alarms <said
	expect_equal "calls of tick" "$(jq -n --arg to "$(address_of tick)" --arg app "$(realpath app)" \
		'[inputs | select(.to == $to and .to_binary == $app).count] | add' out)" "$ticks"
	expect_equal "handlers" "$(runs_of on_alarm)" "$alarms"
	expect_equal "returns from them" \
		"$(jq 'select(.binary == "[sigpage]" or .binary == "[qemu-vdso]").count' out)" "$alarms"
done
record 0 cs_etm//u -- ./app calls
expect_truth --strict
expect_equal "calls of a handler through a pointer" \
	"$(jq -n --arg to "$(address_of on_alarm)" '[inputs | select(.to == $to).count] | add' out)" 20
expect_equal "runs of it, with one for a signal" "$(runs_of on_alarm)" 21
expect_no_match out "\"to\":\"$(address_of on_fault)\""
expect_equal "runs of the handler of a wild call" "$(runs_of on_fault)" 1

# A crash: the trace ends with an exception at the instruction.
while read -r how status symbol type; do
	record "$status" cs_etm/retstack/u -- ./static crash "$how"
	expect_match told "killed by signal $((status - 128))"
	expect_truth --strict
	expect_equal "ticks before $how" "$(runs_of tick static)" 100
	tracewalk dump perf.data --elements --format jsonl >elements
	[ "$symbol" = - ] || expect_equal "the end of $how" \
		"$(tail -n 2 elements | jq -r '.end // "\(.return_address) \(.type)"' | xargs)" \
		"$(address_of "$symbol" static) $(address_of "$symbol" static) $type"
done <<-'EOF'
	store 139 faulting_instruction 12
	undefined 132 undefined_instruction 3
	call 139 wild_call 11
	abort 134 - -
EOF

# fork is followed, and the exec of a native program is reported.
record 0 cs_etm//u -- ./app forks /bin/true
expect_truth
expect_equal "ticks in three processes" "$(runs_of tick)" 2220
expect_match told '1 program ran untraced.*/bin/true'

# dlopen, and libraries that replace one another.
for terms in "" timestamp; do
	record 0 "cs_etm/$terms/u" -- ./app load ./libwork2.so ./libwork3.so ./libwork2.so
	expect_truth --strict
	expect_equal "calls in libwork2" "$(runs_of library_work libwork2.so)" 8
	expect_equal "calls in libwork3" "$(runs_of library_work libwork3.so)" 4
done

# Generated code has no image, and costs nothing else.
record 0 cs_etm//u -- ./app generate
expect_truth
expect_match err 'anon'
expect_equal "ticks after generated code" "$(runs_of tick)" 100

# A sysroot. Paths in it are recorded as the guest knows them.
mkdir -p "the root/lib" "the root/bin"
cp /usr/aarch64-linux-gnu/lib/{ld-linux-aarch64.so.1,libc.so.6} "the root/lib"
cp app "the root/bin/inside"
for program in inside /bin/inside ./app; do
	PATH=$PATH:/bin record 7 cs_etm//u --sysroot "the root" -- "$program" plain
	expect_truth --strict --sysroot "the root"
	expect_match out '"/lib/libc\.so\.6"'
done

# Paths that the kernel's list of mappings spells alike.
for odd in $'two\nlines' 'not\012one'; do
	cp static "$odd"
	record 0 cs_etm//u -- "./$odd" count 1
	expect_truth --strict
done

# Many runs, and the size limit.
record 0 cs_etm/retstack/u -- ./static count 400000
expect_truth --strict
expect_equal "ticks in a long run" "$(runs_of tick static)" 400000
record 0 cs_etm/@trbe0/u --max-size 100K -- ./static count 400000
expect_equal "output past the limit" "$(cat said)" "done"
expect_match told 'reached its limit'
expect_match told 'with 1024[0-9]{2} bytes'
expect_truth

# Ctrl-C goes to the whole process group; kill goes to the recorder alone.
mkfifo ready
set -m
for target in "-INT -- -" "-TERM "; do
	rm perf.data
	env --default-signal tracewalk record --driver emulate --truth truth -- ./static spin \
		>ready 2>told &
	read -r _ <ready
	# shellcheck disable=SC2086 # The target is several words.
	kill $target$!
	status=0
	wait $! || status=$?
	expect_match told "killed by signal $((status - 128))"
	expect_truth --strict
	expect_equal "ticks before kill $target" "$(runs_of tick static)" 100
done
set +m

# Mistakes leave the last capture as it was.
cp perf.data before
mkdir empty
echo 'touch ran' >junk
chmod +x junk
while IFS='|' read -r status arguments message; do
	# shellcheck disable=SC2086 # They are several words.
	expect_status "$status" tracewalk record --driver emulate $arguments
	expect_match err "$message"
	cmp perf.data before
done <<-'EOF'
	1|-- ./absent|absent: no such program
	1|-- app|app: no such program in PATH.*\./
	1|-- /bin/true|not an AArch64 Linux program, and it started none
	1|-- ./junk|junk: cannot run it.*aarch64-linux-gnu-gcc
	1|-- ./guest.o|guest.o: not executable
	1|--sysroot empty -- ./app plain|did not start it.*--sysroot
	1|--sysroot absent -- ./app|absent: cannot use it as the sysroot
	1|-e cs_etm//k -- ./app|runs no kernel
	1|-o app -- ./app plain|app is part of the input
	1|--truth app -- ./app plain|app is part of the command
	1|-o /dev/full -- ./static count 1|/dev/full: cannot write: No space
	2|-o - -- ./app|standard output is the program's
	2|--truth perf.data -- ./app|both name perf.data
	2|--max-size 3x -- ./app|such as 4096, 512K
	2|--per-thread -- ./app|--per-thread needs --driver perf
	2||needs a program
EOF
expect_status 1 env PATH="$build" tracewalk record --driver emulate -- ./app
expect_match err 'qemu-aarch64 is not in PATH.*apt install qemu-user'

# A QEMU without plugins, as Debian 13's, is named as the cause, or passed over for the next.
mkdir without
printf '#!/bin/sh\necho "qemu: unknown option '"'plugin'"'" >&2; exit 1\n' >without/qemu-aarch64
chmod +x without/qemu-aarch64
expect_status 1 env PATH="$PWD/without:$build" tracewalk record --driver emulate -- ./static count 1
expect_match err "without/qemu-aarch64 cannot load .*unknown option 'plugin'.*static QEMU loads none"
expect_status 0 env PATH="$PWD/without:$build" tracewalk record --list
expect_match out "unavailable: .*unknown option 'plugin'"
expect_status 0 env PATH="$PWD/without:$PATH" tracewalk record --driver emulate -- ./static count 1

# perf's memory tools take emulated samples too.
record 0 arm_spe/period=7/ -- ./static count 1000
loads=$(tracewalk dump perf.data --op load --format jsonl | wc -l)
expect_status 0 perf mem report --stdio
expect_match out "^# Samples: [1-9].* of event 'memory'"
expect_status 0 perf c2c report --stdio
expect_match out "Load Operations +: +$loads\$"

# An installed copy finds its plugin, even where the path holds QEMU's separator.
mkdir -p a,b/bin a,b/lib/tracewalk
cp "$build/tracewalk" a,b/bin
cp "$build/tracewalk-qemu.so" a,b/lib/tracewalk
expect_status 0 a,b/bin/tracewalk record --driver emulate -q -- ./static count 1
expect_equal "messages with -q" "$(cat err)" ""
