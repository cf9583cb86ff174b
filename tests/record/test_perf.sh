#!/usr/bin/env bash
# The perf driver on a real software event, read back by Debian's perf; and event specs as typed.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# Few enough samples that they cannot fill the ring while the recorder waits for a CPU.
event=software/config=0,period=1000000/u

# Specs and --list.
pmu=sys/bus/event_source/devices/cs_etm
mkdir -p none $pmu/{format,sinks}
echo 9 >$pmu/type
echo config:28 >$pmu/format/timestamp
echo config1:1,6-10,63 >$pmu/format/scattered
echo 0x1 >$pmu/sinks/tmc_etf7
expect_status 0 tracewalk record --list --sysfs sys
expect_match out '^    timestamp +config:28$'
expect_match out '^    scattered +config1:1,6-10,63$'
expect_match out '^    @tmc_etf7$'
expect_match out '^emulate: '
expect_no_match out unavailable
expect_status 0 tracewalk record --list --sysfs none --format jsonl
expect_equal "drivers" "$(jq -c 'select(.kind == "driver") | [.name, .available]' out | xargs)" \
	"[perf,false] [emulate,true]"
expect_equal "a term" "$(jq -r 'select(.name == "retstack") | .pmu, .word, .mask' out | xargs)" \
	"cs_etm config 0x20000000"
expect_status 0 tracewalk record --list --sysfs none
expect_match out 'unavailable: .*no cs_etm or arm_spe PMU.*--driver emulate'

expect_status 2 tracewalk record --sysfs sys -e cs_etm/timestamp,retstak/u -- true
expect_match err 'no such term; cs_etm has: scattered, timestamp'
expect_equal "caret" "$(tail -n 2 err)" "  cs_etm/timestamp,retstak/u
                   ^~~~~~~"
expect_status 2 tracewalk record -e cs_etm//u -e arm_spe_0// -- true
expect_match err 'only one event.*because'
expect_status 2 tracewalk record --truth truth -- true
expect_match err '--truth needs --driver emulate'

# Emulation is never a fallback: the program does not run.
expect_status 1 tracewalk record --sysfs none -e cs_etm//u -- touch ran
expect_match err 'perf driver is unavailable.*--driver emulate'
expect_equal "files" "$(find . -name ran -o -name perf.data -o -name '.tracewalk*')" ""

if ! perf record -q -o probe -e cpu-clock:u true 2>why; then
	# Where the kernel refuses perf too, as in many containers, the refusal is all there is to test.
	expect_status 1 tracewalk record -e $event -- true
	expect_match err 'perf_event_paranoid|refused the event'
	echo "perf events are not permitted here, so recording was not tested: $(cat why)" >&2
	exit 77
fi

# A program that maps Arm code, as only such a file's build ID is wanted, and then keeps busy.
cat >mapper.c <<-'EOF'
	#include <fcntl.h>
	#include <sys/mman.h>
	#include <time.h>
	int main(int argc, char **argv)
	{
		mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(argv[argc - 1], O_RDONLY), 0);
		while (clock() < CLOCKS_PER_SEC / 5)
			for (volatile int i = 0; i < 100000; i++)
				;
		return 3;
	}
EOF
cc -o mapper mapper.c
cp "$source_dir/examples/capture/primes" .
build_id=$(llvm-readelf-19 -n primes | awk '/Build ID/ { print $NF }')

read_back() {
	perf script --show-task-events --show-mmap-events >records 2>err || fail "perf: $(cat err)"
}

expect_status 3 tracewalk record -e $event -- sh -c 'echo said; ./mapper primes; exit $?'
expect_equal "output" "$(cat out)" said
read_back
expect_match records 'PERF_RECORD_COMM exec: sh'
expect_match records 'PERF_RECORD_FORK'
expect_match records 'PERF_RECORD_COMM exec: mapper'
expect_match records 'PERF_RECORD_MMAP2 .*r-xp .*/primes$'
expect_match records 'mapper .*PERF_RECORD_EXIT'
expect_match records 'mapper .*\[[0-9]+\] .*cpu-clock.* main'
perf buildid-list >ids
expect_match ids "^$build_id .*/primes$"

expect_status 3 tracewalk record -e $event --per-thread -- ./mapper primes
read_back
expect_match records 'PERF_RECORD_MMAP2 .*r-xp .*/primes$'
expect_match records 'cpu-clock.* main'

# The kernel gives the build ID as it was then, though the file is gone by the end.
cp primes fleeting
expect_status 0 tracewalk record -e $event -- sh -c './mapper fleeting; rm fleeting'
expect_no_match err 'untraced|stopped'
read_back
expect_match records "PERF_RECORD_MMAP2 .*<$build_id>.*/fleeting\$"

# What the trace would lack is told. The process that is left behind ends when its input does.
mkfifo input
tracewalk record -e $event -- sh -c 'exec 3<&0; cat <&3 &' <input 2>told &
{ wait $!; } 4>input
expect_match told '1 thread of forked processes outlived the program'

first_cpu=$(taskset -cp $$ | grep -oE '[0-9]+' | sed -n 2p)
mkdir -p part/bus/event_source/devices/software part/devices/system/cpu
cp /sys/devices/system/cpu/online part/devices/system/cpu
echo 1 >part/bus/event_source/devices/software/type
if (($(nproc) > 1)); then
	last_cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
	echo "$first_cpu" >part/bus/event_source/devices/software/cpumask
	expect_status 3 taskset -c "$last_cpu" tracewalk record --sysfs part -e $event -- ./mapper primes
	expect_match err "ran on CPU $last_cpu, which software does not trace.*taskset -c $first_cpu"
	read_back
	expect_match records 'PERF_RECORD_MMAP2 .*r-xp .*/primes$'
	expect_status 3 taskset -c "$first_cpu" tracewalk record --sysfs part -e $event -- ./mapper primes
	expect_no_match err 'ran on'
fi

cp "$(command -v sleep)" privileged
if chown nobody privileged 2>/dev/null && ! findmnt -T . | grep -q nosuid &&
	grep -q '^NoNewPrivs:.0' /proc/self/status; then
	chmod u+s privileged
	expect_status 0 tracewalk record -e $event -- sh -c 'exec ./privileged 1'
	expect_match err 'stopped tracing at an exec.*set-user-ID'
fi

expect_status 1 tracewalk record -e $event -- ./absent
expect_match err 'absent: cannot run it: No such file'
expect_status 1 tracewalk record -e software/config=999/u -- touch ran
expect_match err 'the kernel refused the event'
[ ! -e ran ] || fail "the program ran unrecorded"

# Our own handling of signals does not reach the program.
expect_status 141 tracewalk record -e $event -- sh -c 'kill -PIPE $$'

# Ctrl-C leaves a valid file.
rm perf.data
mkfifo ready
set -m
env --default-signal tracewalk record -e $event -- sh -c 'echo; exec sleep 60' >ready 2>told &
read -r _ <ready
kill -INT -- -$!
status=0
wait $! || status=$?
expect_equal "status after Ctrl-C" "$status" 130
read_back
expect_match records 'PERF_RECORD_EXIT'
