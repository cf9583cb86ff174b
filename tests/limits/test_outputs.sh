#!/usr/bin/env bash
# A full disk and a closed pipe for every kind of output, and recorded paths that try to leave -o.
# shellcheck source=tests/limits/limits.sh
source "$(dirname "$0")/limits.sh"

jobs=(info 'dump --raw' 'dump --packets' dump report 'report --annotate _start' history
	'history --calls' 'history --stats')
for format in autofdo simpleperf llvm-profgen bolt branch-list lcov jsonl; do
	jobs+=("profile --format $format")
done

# Descriptor 4 is a pipe whose reader has gone.
mkfifo pipe
exec 3<>pipe
exec 4>pipe 3<&-
mkdir to
for job in "${jobs[@]}"; do
	read -ra words <<<"$job perf.data --sysroot . --quiet"
	expect_status 1 capped "${words[@]}" -o /dev/full
	expect_match err '^tracewalk: cannot write /dev/full: No space left'

	# Files may not grow at all, so the message goes through a pipe.
	status=0
	message=$(ulimit -f 0 && capped "${words[@]}" -o to/file 2>&1) || status=$?
	expect_equal "$job" "$status $message" '1 tracewalk: cannot write to/file: File too large'
	expect_equal "what $job left" "$(ls -A to)" ''

	capped "${words[@]}" >&4 2>err
	expect_text err </dev/null
done

# The disk may also fill while input is spooled.
gzip -k perf.data
for input in perf.data.gz -; do
	(
		ulimit -f 1
		expect_status 1 capped profile "$input" --sysroot . -o to/folder/ < <(cat perf.data)
	)
	expect_match err 'File too large'
	expect_equal 'what is left' "$(ls -A to)" ''
done

long=$(printf x | repeat 4096)
paths=(../escaped ../../escaped "$PWD/escaped" .. . / '' a/.. 'a/../' '..\\escaped' -rf '~' 'a\nb'
	"$long" "$long/.." 'x.apk!/../escaped')
{
	echo '{"kind":"profile","version":1}'
	for path in "${paths[@]}"; do
		printf '{"kind":"binary","path":"%s"}\n' "$path"
		printf '{"kind":"branch","binary":"%s","from":"0x4","count":1}\n' "$path"
	done
} >hostile.jsonl
for format in jsonl bolt llvm-profgen; do
	before=$(find . | sort)
	expect_status 0 capped profile hostile.jsonl --sysroot to --format "$format" -o to/a/b/
	expect_equal "$format files" "$(find to/a/b -type f -name '[A-Za-z0-9_]*' -printf x | wc -c)" \
		${#paths[@]}
	rm to/a/b/*
	rmdir to/a/b to/a
	expect_equal 'all other files' "$(find . | sort)" "$before"
done
