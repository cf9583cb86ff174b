#!/usr/bin/env bash
# Captures of several builds and machines, with bad ones among them: merged directly, and by Dask.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# Two builds, each of which ran under two paths. Each capture has 900 calls of hot().
mkdir captures
for machine in 1 2 3 4; do
	mkdir $machine
	aarch64-linux-gnu-gcc -O$((machine % 2 + 1)) -g -Wl,--build-id -frandom-seed=1 \
		"$source_dir/tests/profile/programs/calls.c" -o $machine/app
	tracewalk record --driver emulate -q -o $machine.data -- $machine/app
	for copy in 1 2 3 4 5; do
		cp $machine.data "captures/$copy of $machine"
	done
done
good=(captures/*)
tracewalk profile "${good[@]}" --format jsonl -o want
expect_equal builds "$(grep -c '"kind":"binary".*/app"' want)" 2
expect_status 0 tracewalk profile want --binary '/app$' --format llvm -o builds/
expect_match err "app~2.prof is for .*/2/app, build ID $(llvm-readelf-19 -n 2/app | sed -n 's/.*Build ID: //p')\$"
expect_equal calls "$(grep -h '^hot:' builds/* | cut -d : -f 3 | xargs)" '9000 9000'

: >captures/empty
head -c 50 1.data >captures/short
echo 'No space left on device' >captures/text
printf '{"kind":"profile","version":1}\n{"kind":"range"}\n{}\n' >captures/broken
mkdir captures/folder
bad=(captures/{empty,short,text,broken,folder})

expect_counts_of_the_good() {
	grep -v '"kind":"loss"' "$1" | cmp - want
	for name in "${bad[@]}"; do
		expect_match err "left out.*$name"
		expect_match "$1" "\"kind\":\"loss\",\"reason\":\"malformed_file\",\"detail\":.*$name"
	done
}

expect_status 0 tracewalk profile captures/* -q --format jsonl -o all
expect_counts_of_the_good all
for seed in 1 2 3; do
	mapfile -t names < <(printf '%s\n' captures/* | awk "BEGIN { srand($seed) } { print rand(), \$0 }" |
		sort | cut -d ' ' -f 2-)
	tracewalk profile "${names[@]:0:7 * seed - 1}" 2.data --format jsonl -o first 2>err
	tracewalk profile "${names[@]:7 * seed - 1}" 1.data --format jsonl -o second 2>err
	tracewalk profile second first --format jsonl -o grouped 2>err
	tracewalk profile all 1.data 2.data --format jsonl 2>err | cmp - grouped
done

for command in 'report --format csv' 'profile --format bolt --binary libc'; do
	# shellcheck disable=SC2086
	cmp <(tracewalk $command "${bad[@]}" 1.data "${bad[@]}" 2>err) <(tracewalk $command 1.data -q)
done
expect_status 0 tracewalk profile "${bad[@]}" 1.data --format branch-list -o lists
expect_status 1 tracewalk profile lists --format jsonl --strict
expect_match err captures/short
expect_status 1 tracewalk profile captures/* --format jsonl --strict
expect_status 1 tracewalk profile 1.data misspelt --format jsonl
expect_status 1 tracewalk report "${bad[@]}"
expect_status 1 tracewalk profile "${bad[@]}"
expect_match err 'none of the inputs can be read'

# On its twelfth run, this kills the worker that started it, with the results that that one holds.
cat >killing <<-EOF
	#!/bin/sh
	echo "\$*" >>"$PWD/runs"
	[ -e "$PWD/ports" ] || ss -Hltnp | grep "pid=\$PPID," >"$PWD/ports"
	[ "\$(wc -l <"$PWD/runs")" -lt 12 ] || ! mkdir "$PWD/killed" 2>/dev/null || kill -KILL \$PPID
	exec tracewalk "\$@"
EOF
chmod +x killing
tracewalk record --driver emulate -q -e arm_spe_0/period=100/ -o captures/spe -- 1/app
bad+=(captures/spe)
printf '%s\r\n' captures/* '' ./captures/1* >list
TMPDIR=$PWD expect_status 0 /usr/bin/python3 "$source_dir/examples/fleet.py" -o sum --workers 2 \
	--tracewalk "$PWD/killing" <list
expect_counts_of_the_good sum
[ -d killed ]
expect_equal "a worker's addresses" "$(awk '{ sub(/:[0-9]+$/, "", $4); print $4 }' ports | sort -u)" 127.0.0.1
[ "$(grep captures/ runs | sort | uniq -d | wc -l)" -gt 0 ] || fail 'no capture was counted again'
