#!/usr/bin/env bash
# Each allocation of a small job fails in turn. The job must then give its usual output, or say that
# memory ran out and leave no file. Capstone and libdw use some of their own unchecked, and may
# crash. A second argument is the step from one allocation to the next.
# shellcheck source=tests/limits/limits.sh
source "$(dirname "$0")/limits.sh"

step=1
# A sanitized process takes long to start and to end.
! $is_sanitized || step=23
step=${2:-$step}

cc -shared -fPIC -D_GNU_SOURCE "$source_dir/tests/limits/failing_allocator.c" -o failing.so
ulimit -c 0
ASAN_OPTIONS+=:verify_asan_link_order=0:handle_segv=0
# libdw leaks a table on one of its own ways out.
echo leak:libdw.so >leaks
export LSAN_OPTIONS=suppressions=leaks:print_suppressions=0
mkdir to
faults=0

fail_each() {
	local number status message errors=0
	tracewalk "$@" -o want 2>/dev/null
	for ((number = 1; ; number += step)); do
		status=0
		{ FAIL_ALLOCATION=$number FAIL_MARK=failed.$number LD_PRELOAD=$PWD/failing.so \
			tracewalk "$@" -o to/got; } 2>err || status=$?
		[ -e "failed.$number" ] || break
		read -rd '' message <err || true
		if [ "$status" = 0 ] && cmp -s want to/got; then
			rm to/got
		elif [ "$status" = 1 ] && [[ $message = tracewalk:*memory* ]] &&
			! compgen -G 'to/*' && ! compgen -G 'to/.tracewalk*'; then
			errors=$((errors + 1))
		elif [ "$status" != 139 ] || ! grep -Eq 'lib(capstone|dw)[.-]' "failed.$number" ||
			compgen -G 'to/.tracewalk*'; then
			echo "$*: allocation $number: exit status $status: $(head -c 300 err)" >&2
			faults=$((faults + 1))
			rm -f to/* to/.tracewalk*
		fi
	done
	rm to/got failed.*
	[ "$errors" -gt 0 ] || fail "$*: no failure of an allocation had any effect"
}

link_app app
make_snapshot snapshot ETB
gzip -k perf.data
tracewalk profile trace.bin --elf app --format jsonl | sed 4q >saved.jsonl
tracewalk profile trace.bin --elf app --format branch-list -q -o saved.list
# A load at 0x1000 that missed, and a branch from 0x1004 to 0x1000.
bytes b0 00 10 00 00 00 00 00 80 49 00 52 0e 00 98 20 00 b2 00 20 00 00 00 00 00 00 01 \
	b0 04 10 00 00 00 00 00 80 4a 01 52 02 00 b1 00 10 00 00 00 00 00 80 01 >spe.bin

fail_each info perf.data.gz --sysroot .
fail_each dump trace.bin --elf app --raw --packets --elements
fail_each profile perf.data --sysroot . --threads 2
fail_each profile snapshot --format bolt --walker capstone
fail_each profile trace.bin --elf app --format branch-list
fail_each profile saved.list --sysroot . --format llvm-profgen
fail_each profile trace.bin --elf app --format jsonl
# json-c can lose a single failure without a trace.
FAIL_ALL_LATER=1 fail_each profile saved.jsonl --sysroot . --format jsonl
fail_each profile perf.data --sysroot . --format lcov
fail_each report perf.data --sysroot . --by line
fail_each report spe.bin --protocol spe --elf app
fail_each report perf.data --sysroot . --annotate _start
step=$((5 * step)) fail_each report perf.data --sysroot . --format html
fail_each history trace.bin --elf app --calls --inline
fail_each history trace.bin --elf app
expect_equal faults "$faults" 0
