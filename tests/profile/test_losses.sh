#!/usr/bin/env bash
# Saved profiles and branch lists remember what was lost, notice being cut, and keep any path.
# shellcheck source=tests/cli/inputs.sh
source "$(dirname "$0")/../cli/inputs.sh"

link_app app
cat trace.bin <(bytes 00 05) trace.bin >lossy.bin

losses_of() {
	tracewalk profile "$@" --elf app --format jsonl -q | jq -c 'select(.kind == "loss")'
}

for format in jsonl branch-list; do
	save=(tracewalk profile --elf app --format "$format" -q)
	"${save[@]}" trace.bin -o whole
	"${save[@]}" lossy.bin -o lossy

	# --strict means after any number of merges what it meant before.
	"${save[@]}" whole whole --strict -o merged
	"${save[@]}" merged --strict -o again
	"${save[@]}" lossy whole -o merged
	"${save[@]}" merged lossy -o again
	for command in report profile "profile --format $format -o refused"; do
		# shellcheck disable=SC2086 # it is several words
		expect_error 1 'again: in what it was made from, the trace unit overflowed \(2 times\)' \
			$command again --elf app --strict
	done
	expect_equal "$format" "$(losses_of again)" '{"kind":"loss","reason":"overflow","times":2}'
	"${save[@]}" lossy.bin lossy.bin trace.bin | cmp - again
	cat lossy whole lossy | "${save[@]}" - | cmp - again
	cat whole whole | "${save[@]}" - --strict >out

	# Cut anywhere after what tells its kind, alone or before another, it is one loss.
	size=$(wc -c <whole)
	if [ $format = jsonl ]; then
		cuts=$(seq 8 67 $((size - 2)) && grep -b '' whole | sed '1d; s/:.*//')
	else
		cuts=$(seq 27 35 && seq 40 13 $((size - 8)) && seq $((size - 7)) $((size - 1)))
	fi
	for cut in $cuts; do
		head -c "$cut" whole >short
		"${save[@]}" short whole -o apart
		cat short whole | "${save[@]}" - | cmp - apart
		expect_error 1 'made from, the file is cut short: ' report apart --elf app --strict
	done
	expect_error 1 '^tracewalk: short: the file is cut short' report short --elf app --strict
	# What came before the cut still counts.
	cmp <(tracewalk profile short --elf app -q) <(tracewalk profile whole --elf app -q)

	# Each file of a folder tells of the losses, and together they count them once.
	head -c 12 code.bin >main.bin
	tail -c 12 code.bin >rest.bin
	parts=(--image main.bin@0x1000 --image rest.bin@0x100c --format "$format" -q)
	tracewalk profile lossy.bin "${parts[@]}" -o "$format/"
	for file in "$format"/{main,rest}.bin.*; do
		expect_error 1 overflowed profile "$file" "${parts[@]}" --strict
	done
	tracewalk profile "$format"/* "${parts[@]}" | cmp - <(tracewalk profile lossy.bin "${parts[@]}")

	# Two paths that differ only in bytes that are not UTF-8.
	cp main.bin $'caf\xe9'
	cp rest.bin $'caf\xe8'
	latin=(--image $'caf\xe9@0x1000' --image $'caf\xe8@0x100c' -q)
	tracewalk profile trace.bin "${latin[@]}" --format $format -o latin
	tracewalk profile latin "${latin[@]}" --format $format --strict | cmp - latin
	expect_status 0 tracewalk profile latin "${latin[@]}" --format simpleperf
	expect_equal "$format paths" "$(grep caf out | paste -sd ' ')" '// caf\xe8 // caf\xe9'
done
# simpleperf reads the path as a string, which must be UTF-8.
expect_equal 'mended paths' "$(grep -ao 'caf?' latin | wc -l)" 2

# A reason of a later release counts, and is passed on by its name.
tracewalk profile trace.bin --elf app --format jsonl |
	sed '2i {"kind":"loss","reason":"solar_flare","times":3,"size":8,"more":1}' >later
expect_error 1 'does not know \(3 times, 8 bytes\): solar_flare' report later --elf app --strict
expect_equal 'a later reason' "$(losses_of later later)" \
	'{"kind":"loss","reason":"solar_flare","times":6,"size":16}'

# However many binaries were missing, a profile names the first few and counts the rest.
{
	cat later
	seq -f '{"kind":"loss","reason":"no_image","path":"/jit/%04g","times":1}' 1000
} >many
expect_equal 'many subjects' \
	"$(losses_of many | jq -sc 'map(select(.reason == "no_image")) | [length, first.times, last.path]')" \
	'[17,984,"/jit/0016"]'

# A profile that lacks its start, after a whole one.
tracewalk profile trace.bin --elf app --format jsonl -o whole
expect_error 1 'cut short' report - --elf app --strict < <(cat whole && tail -n 3 whole)

# With the code at hand, lists hold what their atoms alone could not, such as a Q packet's range.
cat trace.bin <(bytes a5 01 01) >q.bin
with_q=(q.bin --elf app --reg TRCIDR0=0x18000)
tracewalk profile "${with_q[@]}" --format branch-list --strict -o q.lists
tracewalk profile q.lists --elf app --strict -q | cmp - <(tracewalk profile "${with_q[@]}" -q)
