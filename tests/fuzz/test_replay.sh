#!/usr/bin/env bash
# Each harness, as a replay program, on its seeds and on every input that once showed a fault.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

: >empty
"$build/fuzz/make_seeds" inputs
cp -R "$source_dir/fuzz/regressions/." inputs

for source in "$source_dir"/fuzz/fuzz_*.c; do
	name=$(basename "$source" .c)
	name=${name#fuzz_}
	"$build/fuzz/fuzz_$name" empty "inputs/$name"/* 2>err || fail "$(tail -n 40 err)"
	rm -r "inputs/${name:?}"
done
expect_equal 'inputs of no harness' "$(ls inputs)" ''
