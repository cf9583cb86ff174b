#!/usr/bin/env bash
# A binary that is missing, or of another build, is named once, with the share of the trace that it cost.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# A round has 100 branches in the library and 3 in the program. The library has no build ID.
cat >spin.s <<-'EOF'
	.globl spin
	.type spin, %function
	spin: mov x1, #99
	1: subs x1, x1, #1
	b.ne 1b
	ret
EOF
cat >main.c <<-'EOF'
	#include <stdlib.h>
	void spin(void);
	int main(int argc, char **argv)
	{
		for (long left = atol(argv[argc - 1]); left; left--)
			spin();
	}
EOF
aarch64-linux-gnu-gcc -shared -nostdlib -Wl,--build-id=none,-soname,libspin.so -o built.so spin.s
sed -i 's/^spin:/spin: ret; nop; nop;/' spin.s
aarch64-linux-gnu-gcc -shared -nostdlib -Wl,--build-id=none,-soname,libspin.so -o rebuilt.so spin.s
aarch64-linux-gnu-gcc -O1 -o app main.c built.so -Wl,-rpath,"$PWD"

# record SPEC ROUNDS
record() {
	cp built.so libspin.so
	expect_status 0 tracewalk record --driver emulate -e "$1" -- ./app "$2"
	rm libspin.so
}

# expect_named REGEX COMMAND...
expect_named() {
	expect_status 0 tracewalk "${@:2}" perf.data
	expect_equal "lines for $*" "$(grep -c libspin err)" 1
	expect_match err "$1.*--sysroot DIR or --elf FILE"
}

# That is 97.1%, less what the loader and libc take. Each call is a gap, and so is each
# sync point that falls in the library. Where they fall depends on the environment.
record cs_etm//u 20000
for command in report 'profile --format jsonl' 'history --count 1'; do
	# shellcheck disable=SC2086 # it may be several words
	expect_named 'no code for .*libspin.so \(9[4-7]\.[0-9]% of the trace, 20[01][0-9]{2} times' $command
done
cp rebuilt.so libspin.so
expect_named 'wrong image for .*libspin.so \(9[4-7]\.[0-9]% of the trace' report

record cs_etm//u 250000
expect_named 'libspin.so \(about 97% of the trace' report

# Of each round's 207 instructions, 200 are the library's.
record arm_spe/period=101/ 20000
expect_named 'libspin.so \(9[1-6]\.[0-9]% of the samples' report
