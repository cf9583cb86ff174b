#!/usr/bin/env bash
# An emulated recording that lacks a part of its run says so in the file, and QEMU ends with record.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

ulimit -c 0
programs=$source_dir/tests/record/programs
aarch64-linux-gnu-gcc -O1 -o app "$programs/guest.c" "$programs/library.c" -static 2>/dev/null
record=(tracewalk record --driver emulate)
mkfifo ready

# expect_loss REGEX [PERIOD]: the file has that loss alone, and perf still finds samples in it.
expect_loss() {
	expect_status 1 tracewalk report --strict perf.data
	expect_match err "perf.data: trace is missing: .*$1"
	expect_equal "losses" "$(grep -c 'perf.data: ' err)" 1
	expect_status 0 tracewalk report perf.data
	expect_status 0 perf report --stdio --itrace="i${2:-10}i" --sort dso
	expect_match out '^# Samples: [1-9]'
	expect_no_match err 'WARNING|Error|failed'
}

expect_status 0 "${record[@]}" --max-size 100K -- ./app count 400000
expect_equal "output past the limit" "$(cat out)" "done"
expect_match err 'reached its limit'
expect_loss 'reached its limit of 102400 bytes.*raise --max-size'
# The program has ended by the time that its trace is taken.
expect_status 0 "${record[@]}" --max-size 100 -- ./app count 1
expect_loss 'reached its limit'
expect_status 0 "${record[@]}" -e arm_spe/period=10/ --max-size 1K -- ./app count 1000
expect_loss 'reached its limit'
expect_status 0 "${record[@]}" --max-size 1M -- ./app count 1000
expect_status 0 tracewalk report --strict perf.data

expect_status 0 "${record[@]}" -- ./app forks /bin/true
expect_loss '1 program ran untraced after an exec.*/bin/true'
expect_status 1 "${record[@]}" -- ./app replace /bin/false
expect_loss '1 program ran untraced after an exec.*/bin/false'

# A process that is left behind runs on, whether or not it had begun when the program ended.
"${record[@]}" -- ./app abandon 2>told | cat >said
expect_equal "the output of the process" "$(cat said)" "done"
expect_loss '1 thread of forked processes outlived the program'

# The disk fills. The shared memory counts against ulimit -f too, so that is set once it is made.
# fill KIB
fill() {
	"${record[@]}" -- ./app await 1500000 <ready >out 2>err &
	{
		until [ -s out ]; do sleep 0.01; done
		prlimit --pid $! --fsize=$(($1 * 1024))
		echo
	} >ready
	status=0
	wait $! || status=$?
	expect_equal "status with a full disk" $status 1
	expect_equal "output with a full disk" "$(xargs <out)" "ready done"
}

rm out
fill 3000
expect_match err 'perf.data: cannot write: File too large; it holds only the start'
(($(stat -c %s perf.data) > 2000000)) || fail "the start of the run was not kept"
expect_loss 'stopped early, as its file could not grow' 10000
cp perf.data before
rm out
fill 100
expect_match err 'cannot write: File too large; record to'
cmp perf.data before

# No trace is a failure.
expect_status 1 "${record[@]}" -e arm_spe/period=100000000/ -- ./app count 1
expect_match err 'no trace was recorded.*shorten the period'
cmp perf.data before

# start: the IDs of two sleeping QEMUs are then in parent and child, and their output on descriptor 3.
start() {
	"${record[@]}" -- ./app sleepers >ready 2>told &
	exec 3<ready
	read -r -u 3 parent child
}

# expect_all_gone: the pipe ends when the last process that has it does.
expect_all_gone() {
	local status=0
	read -r -u 3 -t 60 _ || status=$?
	[ $status = 1 ] || {
		kill -KILL "$parent" "$child"
		fail "QEMU outlived record"
	}
}

# QEMU dies, as when memory runs out.
start
kill -KILL "$child" "$parent"
expect_status 137 wait $!
expect_status 1 tracewalk report --strict perf.data
expect_match err 'trace is missing: QEMU failed or was killed'

# A signal that would end record goes to the program, whose trace is then whole.
for signal in USR1 ALRM; do
	"${record[@]}" -- ./app spin >ready 2>told &
	read -r _ <ready
	kill -$signal $!
	expect_status $((128 + $(kill -l $signal))) wait $!
	expect_status 0 tracewalk report --strict perf.data
done

# SIGKILL cannot. What had been written is left under its temporary name.
start
until [ -n "$(find . -name '.tracewalk-*' -size +1000k)" ]; do sleep 0.01; done
kill -KILL $!
expect_all_gone 2>/dev/null
expect_status 1 tracewalk report --strict .tracewalk-*
expect_match err 'the recorder did not finish the file'
