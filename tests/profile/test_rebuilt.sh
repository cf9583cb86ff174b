#!/usr/bin/env bash
# A binary without a build ID is rebuilt: after a profile of it was saved, and while it is read.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# build NAME: app is a loop in a function of that name. The first instruction tells the builds apart.
build() {
	printf '%s\n' ".type $1, %function" "$1: mov x0, ${#1}" "b.ne $1" ".size $1, 8" \
		'.zero 0x100000' 'far: ret' '.zero 0x100000' >app.s
	clang-19 --target=aarch64-none-elf -c app.s -o app.o
	ld.lld-19 -N -e 0x8000 -Ttext=0x8000 app.o -o app
	llvm-objcopy-19 -O ihex app app.hex
}

# counts FILE...: the count of the loop in each binary of their sum.
counts() {
	tracewalk profile "$@" --format jsonl | jq -sc 'map(select(.kind == "range").count) | sort'
}

printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x04\x82\x00\x40\x00\x00\x31\xf7\xf7\xf6' >trace.bin
build old
tracewalk profile trace.bin --elf "$PWD/app" --format jsonl -o old.jsonl
tracewalk profile trace.bin --elf "$PWD/app" --format branch-list -o old.list
tracewalk profile trace.bin --image app.hex --format jsonl -o hex.jsonl
sed 's/,"checksum":"[0-9a-f]*"//' old.jsonl >first-release.jsonl
for saved in old.jsonl old.list first-release.jsonl 'hex.jsonl --image app.hex'; do
	# shellcheck disable=SC2086 # it may be several words
	expect_status 0 tracewalk report $saved --strict
done
expect_equal 'one build' "$(counts old.jsonl old.list first-release.jsonl)" '[9]'
cp app old-app

build newer
for saved in old.jsonl old.list 'hex.jsonl --image app.hex'; do
	# shellcheck disable=SC2086 # likewise
	expect_status 1 tracewalk report $saved --strict
	expect_match err 'app(.hex)? is another build'
	expect_no_match out newer
done
# No profile is written for a tool that would be given the new build.
for format in autofdo simpleperf llvm-profgen bolt lcov; do
	expect_status 1 tracewalk profile old.jsonl --format $format -o refused
	expect_match err 'no profile: .*app is another build'
	expect_no_match err 'not found'
	[ ! -e refused ]
done
mkdir root
cp old-app root/app
expect_status 0 tracewalk report old.jsonl --strict --sysroot root
expect_match out old

# The two builds stay apart, in any order and through another round of saving.
tracewalk profile trace.bin --elf "$PWD/app" --format jsonl -o new.jsonl
tracewalk profile trace.bin --elf "$PWD/app" --format branch-list -o new.list
tracewalk profile old.jsonl new.jsonl old.jsonl --format jsonl -o both.jsonl
tracewalk profile new.jsonl old.jsonl old.jsonl --format jsonl | cmp - both.jsonl
expect_equal 'two builds' "$(counts both.jsonl)" '[3,6]'
expect_equal 'with trace' "$(counts both.jsonl trace.bin trace.bin --elf "$PWD/app")" '[6,9]'
expect_status 0 tracewalk profile both.jsonl --format llvm-profgen
expect_match out '^8000-8004:3$'
expect_status 1 tracewalk profile both.jsonl --format llvm-profgen --strict
tracewalk profile old.list new.list old.list --format branch-list -o both.list
expect_equal 'lists, of the new build' "$(counts both.list 2>/dev/null)" '[3]'
expect_equal 'lists, of the old' "$(counts both.list --sysroot root 2>/dev/null)" '[6]'
sed 's/"checksum":"./"checksum":"/' old.jsonl >bad.jsonl
expect_status 1 tracewalk profile bad.jsonl
expect_match err 'line 2: "checksum"'

# The second input arrives once the first has been counted, and app has been rewritten in place.
mkfifo late
{
	exec 3>late
	cat old-app >app
	cat trace.bin >&3
} &
expect_status 1 tracewalk report trace.bin late --elf "$PWD/app"
wait
expect_match err 'app: .*changed while it was being read'

# The first release saved no checksum, so its counts are held against the code.
cat first-release.jsonl first-release.jsonl >twice.jsonl
while IFS='|' read -r status code; do
	echo "$code" >app.s
	clang-19 --target=aarch64-none-elf -c app.s -o app.o
	ld.lld-19 -N -e 0x8000 -Ttext=0x8000 app.o -o app
	for command in report 'profile --format bolt'; do
		# shellcheck disable=SC2086 # it may be several words
		expect_status "$status" tracewalk $command twice.jsonl --strict
		[ "$status" = 0 ] || expect_match err 'wrong image for .*app is another build'
	done
	# Saving it again must not vouch for the wrong file.
	tracewalk profile twice.jsonl --format jsonl --strict -o again.jsonl
	expect_equal "the counts under $code" "$(counts again.jsonl)" '[6]'
	expect_status "$status" tracewalk report again.jsonl --strict
done <<-'EOF'
	0|1: add x0, x0, 1; b.ne 1b
	0|nop; br x0
	1|1: nop; nop; b.ne 1b
	1|1: ret; b.ne 1b
	1|1: nop; b 1b
	1|nop; 1: b.ne 1b
EOF
