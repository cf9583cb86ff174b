#!/usr/bin/env bash
# Includes point one way between folders, as the table in docs/architecture.md says.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

core='base|image|disasm|decoder/core'
analysis="$core|decoder/stream|analysis"
# A reader or a writer of packets knows their fields.
formats="$analysis|decoder|formats/[a-z_]+\\.h"

# may_include FILE: a pattern for the paths that it may, beside those of its own folder.
may_include() {
	case $1 in
	base/*) echo base ;;
	image/*) echo 'base|image' ;;
	disasm/*) echo 'base|image|disasm' ;;
	decoder/stream/*) echo "$core|decoder" ;;
	decoder/etm3/* | decoder/ptm/*) echo "$core|decoder/etm3x" ;;
	decoder/*) echo "$core" ;;
	analysis/spe/*) echo "$analysis|decoder/spe" ;;
	analysis/*) echo "$analysis" ;;
	formats/read/*) echo "$formats|formats/read" ;;
	formats/write/*) echo "$formats|formats/write" ;;
	formats/*) echo base ;;
	record/*) echo "$formats|formats|record" ;;
	cli/*) echo "$formats|formats|record" ;;
	esac
}

# check_includes: reads lines of FILE HEADER, and prints those that are wrong.
check_includes() {
	local file header
	while read -r file header; do
		[ "${header%/*}" = "${file%/*}" ] ||
			[[ $header =~ ^($(may_include "$file"))(/|$) ]] || echo "$file $header"
	done
}

# check_cycles: fails if folders side by side include each other, by any way round.
check_cycles() {
	sed -E 's#/[^/ ]*( |$)#/\1#g' | awk 'index($1, $2) != 1 && index($2, $1) != 1' | tsort
}

(cd "$source_dir" && grep -r --include='*.[ch]' '^#include ".*/' \
	base image disasm decoder analysis formats record cli) |
	sed -E 's/:#include "(.*)".*/ \1/' >includes
[ "$(wc -l <includes)" -gt 500 ] || fail "few includes were found"
expect_equal "includes that point the wrong way" "$(check_includes <includes)" ""
expect_status 0 check_cycles <includes

# Only a protocol's folder, the table, and the readers and writers name one.
(cd "$source_dir" && grep -rlP --include='*.[ch]' 'TW_PROTOCOL_(?!OTHER)' \
	base image disasm decoder/{core,frames,stream} analysis cli) >naming
expect_equal "files that name a protocol" "$(cat naming)" decoder/stream/protocols.c

wrong='decoder/etm4/parser.c decoder/spe/parser.h'
expect_equal "a wrong include" "$(check_includes <<<"$wrong")" "$wrong"
expect_status 1 check_cycles <<<$'analysis/a/x.c analysis/b/y.h\nanalysis/b/y.c analysis/a/x.h'
