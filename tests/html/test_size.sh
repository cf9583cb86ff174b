#!/usr/bin/env bash
# A program whose names alone would fill 20 MB several times gets a page under that, which says so.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# Function number N runs N instructions or so, and its name does not compress.
awk 'BEGIN {
	print ".globl _start; .type _start, %function; _start:"
	for (i = 1; i <= 1500; i++) print "mov x0, " i "; bl .L" i
	print "mov x0, 0; mov x8, 93; svc 0; .size _start, . - _start"
	for (i = 1; i <= 1500; i++) {
		for (name = "f"; length(name) < 10000;) name = name sprintf("%x", rand() * 2 ^ 31)
		print ".type " name ", %function; " name ": .L" i ": subs x0, x0, 2; b.gt .L" i "; ret"
		print ".size " name ", . - .L" i
	}
}' >app.s
aarch64-linux-gnu-gcc -nostdlib -static -o app app.s
tracewalk record -q --driver emulate -e cs_etm/cycacc/u -- ./app

expect_status 0 tracewalk report perf.data --format html -o page.html
size=$(stat -c %s page.html)
[ "$size" -lt 20000000 ] || fail "the page has $size bytes"
grep '^{"kind":"omission"' page.html >omissions
for words in 'Callers and callees' 'flame graph' 'are timed' 'Only the [1-9][0-9]+ busiest of 1501 functions'; do
	expect_match omissions "$words"
done
expect_equal "lines that were cut" "$(grep '^{"kind"' page.html | grep -cv '}$' || true)" 0
