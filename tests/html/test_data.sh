#!/usr/bin/env bash
# What a page holds agrees with the other commands, whatever the inputs and filters.
# shellcheck source=tests/html/guest.sh
source "$(dirname "$0")/guest.sh"

# query NAME FILTER: jq's answer about the array of a page's lines.
query() {
	grep '^{"kind"' "$1.html" | jq -rsc "def of(\$kind): .[] | select(.kind == \$kind); $2"
}

# expect_totals NAME: the counts, the call trees and the timelines each hold every instruction.
expect_totals() {
	expect_equal "$1: totals" "$(query "$1" '[([of("binary").instructions] | add),
		([of("frame").self] | add), ([of("thread").instructions] | add),
		([of("thread").series[] | select(.type == "instruction").buckets | .[range(1; length; 2)]] | add)]')" \
		"[$2,$2,$2,$2]"
}

expect_status 0 tracewalk report trace.data "${root[@]}" --inline --limit 0 --format jsonl
mv out ranking
total=$(jq -s 'map(.instructions) | add' ranking)

make_page trace trace.data "${root[@]}"
expect_equal "ranking" "$(query trace 'of("function")')" "$(jq -c . ranking)"
expect_totals trace "$total"
expect_equal "what is left out" "$(query trace '[of("omission", "loss")]')" '[]'
expect_no_match trace.html '^\{"kind".*<'

expect_equal "frames of inlined functions" "$(query trace 'of("frame") | select(.inlined) | [.symbol, .self]')" \
	"$(jq -c 'select(.inlined) | [.symbol, .instructions]' ranking)"

# A recursive function's total counts each instruction once.
expect_status 0 tracewalk history trace.data "${root[@]}" --calls --format folded \
	--tid "$(query trace 'first(of("thread")).tid')"
expect_equal "descend()" "$(query trace 'of("frame") | select(.name == "descend") | [.total, .calls]')" \
	"[$(awk '/;descend/ { sum += $NF } END { print sum }' out),2700]"

expect_status 0 tracewalk report trace.data "${root[@]}" --by cycles --inline --limit 0 --format jsonl
expect_equal "cycles" "$(query trace 'of("timing"), of("function_time")')" "$(jq -c . out)"

make_page twice trace.data trace.data "${root[@]}"
expect_totals twice $((2 * total))

tid=$(query trace '[of("thread")][1].tid')
make_page thread trace.data "${root[@]}" --tid "$tid"
expect_totals thread "$(query trace '[of("thread")][1].instructions')"
expect_equal "filters" "$(query thread 'of("report").filters')" "--tid $tid"

middle=$(($(query trace '[of("thread")][1].origin')))
make_page before trace.data "${root[@]}" --time ",${middle}ns"
make_page after trace.data "${root[@]}" --time "${middle}ns,"
sum='[of("thread").instructions] | add'
expect_equal "two windows" $(($(query before "$sum") + $(query after "$sum"))) "$total"

make_page lost trace.data
expect_match <(query lost 'of("loss") | [.what, .binary, .cure] | join(" ")') '^no code .*libc.so.6 .*--sysroot'
expect_status 1 tracewalk report trace.data --format html --strict -o strict.html
[ ! -e strict.html ] || fail "--strict left a page"

expect_status 0 tracewalk profile trace.data "${root[@]}" --format jsonl -o saved.jsonl
make_page saved saved.jsonl "${root[@]}"
expect_equal "listings of a saved profile" "$(query saved 'of("listings")')" "$(query trace 'of("listings")')"
expect_match <(query saved 'of("omission").text') 'no calls'

make_page spe spe.data "${root[@]}" --limit 5
expect_status 0 tracewalk report spe.data "${root[@]}" --limit 5 --format jsonl --section sharing
expect_equal "sharing" "$(query spe 'of("sharing")')" "$(jq -c . out)"

expect_status 2 tracewalk report trace.data --format html --by line
expect_status 2 tracewalk report trace.data --format html --annotate main
