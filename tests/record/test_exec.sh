#!/usr/bin/env bash
# The emulated driver follows exec: from a guest, and from a native script or test suite.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=tests/record/truth.sh
source "$source_dir/tests/record/truth.sh"

programs=$source_dir/tests/record/programs
# Two programs with other code at the same addresses.
aarch64-linux-gnu-gcc -O1 -o app "$programs/guest.c" "$programs/library.c" -static 2>/dev/null
aarch64-linux-gnu-gcc -O0 -o other "$programs/guest.c" "$programs/library.c" -no-pie

# expect_ticks APP OTHER [OPTION...]
expect_ticks() {
	expect_truth "${@:3}"
	expect_equal "ticks at line ${BASH_LINENO[0]}" "$(runs_of tick) $(runs_of tick other)" "$1 $2"
}

for terms in "" timestamp,retstack; do
	record 7 "cs_etm/$terms/u" -- ./app replace ./other replace /proc/self/exe replace ./app plain
	expect_ticks 1100 200 --strict
	record 0 "cs_etm/$terms/u" -- ./app replace_threads ./other count 5
	expect_ticks 100 5 --strict
done
record 0 cs_etm//u -- ./app forks ./other
expect_ticks 2220 null --strict
expect_match out '/other"'
tracewalk info perf.data >about
expect_match about ' other$'

for terms in period=7 period=7,ts_enable; do
	record 0 "arm_spe/$terms/" -- ./app replace ./other replace ./app count 1
	expect_status 0 tracewalk report perf.data --strict
done

# A script whose interpreter is in the sysroot.
mkdir -p root/bin
cp app root/bin/app
printf '#! /bin/app  interpret \n' >script
chmod +x script
record 0 cs_etm//u --sysroot root -- ./script 3
expect_equal "the script's output" "$(xargs <said)" "./script done"
expect_truth --strict --sysroot root

[ "$(uname -m)" != aarch64 ] || exit 0

printf '#!/bin/sh\r\n' >crlf
chmod +x crlf
expect_status 1 tracewalk record --driver emulate -- ./crlf
expect_match err 'crlf: cannot run it.*CRLF'

# Native programs run as they are, and what they start is traced.
cat >suite <<-'EOF'
	#!/bin/sh
	./app count 1 | cat
	env -i ./other count 20
	PATH=$PWD:$PATH xargs -n 1 app count <<-END
		300 4000
	END
	printf 'all:\n\t@./other count 50\n' | make -s -f -
	awk 'BEGIN { system("./other count 600") }'
	qemu-aarch64 -L /usr/aarch64-linux-gnu ./other count 7000
	exec ./app plain
EOF
chmod +x suite
record 7 cs_etm//u -- ./suite
expect_equal "the suite's messages" "$(grep -v '^tracewalk: ' told)" "to standard error"
expect_ticks 5301 7670 --strict

# Through a native program and back, in one process. That part has no trace.
record 0 cs_etm/timestamp/u -- ./app replace /usr/bin/env ./other count 5
expect_match told '1 program ran untraced.*/usr/bin/env'
expect_ticks 100 5

# Once the trace is full, execs still work.
record 0 cs_etm//u --max-size 100 -- ./app replace ./other replace ./app count 1
expect_equal "output past the limit" "$(cat said)" "done"
