#!/usr/bin/env bash
# The committed example capture decodes with no loss, and its script can make it again.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

example=$source_dir/examples/capture

# check_capture FOLDER: is_prime() is called for each number from 2 to 1,999.
check_capture() {
	local address
	address=$(llvm-nm-19 "$1/primes" | awk '$3 == "is_prime" { print $1 }')
	expect_status 0 tracewalk profile "$1/perf.data" --sysroot "$1" --strict --format jsonl
	expect_equal "messages" "$(cat err)" ""
	expect_equal "calls of is_prime" "$(jq -s --arg to "$(printf '0x%x' "0x$address")" \
		'map(select(.to == $to).count) | add' out)" 1998
	expect_no_match "$1/perf.data" "$source_dir|$scratch|/home/|/tmp/"
	expect_no_match "$1/primes" "$source_dir|$scratch|/home/|/tmp/"
}

check_capture "$example"

mkdir again
cp "$example/primes.c" "$example/remake.sh" again
TRACEWALK=tracewalk expect_status 0 again/remake.sh
expect_equal "primes below 2,000" "$(cat out)" 303
check_capture again
