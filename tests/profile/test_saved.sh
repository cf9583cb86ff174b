#!/usr/bin/env bash
# Branch lists and JSON Lines profiles as inputs: their forms, their faults, and merging them.
# shellcheck source=tests/cli/inputs.sh
source "$(dirname "$0")/../cli/inputs.sh"

frozen=$source_dir/tests/profile/frozen
link_app app

# expect_runs TIMES RETURN INPUT...: they hold trace.bin so many times. RETURN is where leaf went.
expect_runs() {
	local once=$1 twice=$(($1 * 2)) thrice=$(($1 * 3))
	expect_status 0 tracewalk profile "${@:3}" --elf app --format llvm-profgen
	expect_text out <<-EOF
		5
		1000-1004:$thrice
		1008-1008:$once
		100c-100c:$once
		1010-1010:$once
		1014-1014:$once
		4
		1004->1000:$twice
		1008->1014:$once
		1010->1000:$once
		1014->$2:$once
	EOF
}

# What a release wrote must open in every later one. Never make these files again.
expect_runs 1 100c trace.bin
expect_runs 1 100c "$frozen/version-1.jsonl" --strict
expect_runs 1 0 "$frozen/plain.branch-list" --strict
for file in 100c:overflow.jsonl 0:overflow.branch-list; do
	expect_runs 2 "${file%:*}" "$frozen/${file#*:}"
	expect_match err 'in what it was made from, the trace unit overflowed: '
	expect_equal "losses of $file" "$(grep -c 'made from' err)" 1
done
example=$source_dir/examples/capture
ranges() {
	tracewalk profile "$@" --sysroot "$example" --strict -q --format jsonl | grep '"kind":"range"'
}
tracewalk profile "$example/perf.data" --format branch-list -q -o example.lists
cmp <(ranges example.lists) <(ranges "$example/perf.data")
# An old list has all but the code before each exception: here, one system call's wrapper.
expect_equal "ranges that an old list lacks or adds" \
	"$({ ranges "$frozen/offsets.branch-list" && ranges example.lists; } | sort | uniq -u | wc -l)" 1

# A branch list, byte by byte: EENEE from 0x1000, and EE from 0x100c.
magic=simpleperf:EtmBranchList
binary() {
	bytes 12 4b 0a 03 61 70 70 12 28
	printf 0123456789abcdef%024d 0
	bytes 1a 0c 08 80 20 12 07 0a 01 "${1:-1b}" 10 "${2:-05}" 18 01
	bytes 1a 0c 08 8c 20 12 07 0a 01 03 10 02 18 01
}
plain_form() {
	printf '\n\030%s' $magic
	binary "$@"
}
# As tracewalk writes it: with fields 1000 and 1003, which mark its start and its end.
marked_form() {
	printf '\n\030%s' $magic
	bytes c0 3e 01
	binary
	bytes d8 3e 01
}
# chunk FILE
chunk() {
	bytes "$(printf %02x "$(wc -c <"$1")")" 00 00 00
	cat "$1"
}
# chunked VERSION COMPRESSED FILE...
chunked() {
	printf %s $magic
	bytes "$1" 00 00 00 "$2"
	for file in "${@:3}"; do chunk "$file"; done
}

plain_form >plain
marked_form >marked
binary >message
zstd -q plain message
gzip -k plain
chunked 01 00 message message >chunks
chunked 01 01 message.zst message.zst >packed
tracewalk profile plain --format branch-list | cmp - marked
expect_runs 1 100c - < <(tracewalk profile trace.bin --elf app --format branch-list)
expect_runs 1 0 plain.zst
expect_runs 1 0 - <plain.gz
expect_runs 2 0 chunks
expect_runs 2 0 - < <(cat packed)
plain_form fb >spare_bits
tracewalk profile spare_bits --format branch-list | cmp - marked

# Lists merge without the binary, in any order, and with trace.
tracewalk profile packed plain --format branch-list -o three
tracewalk profile plain chunks --format branch-list | cmp - three
tracewalk profile trace.bin chunks --elf app --format branch-list -o mixed
cmp <(tracewalk profile mixed --elf app) <(tracewalk profile trace.bin chunks --elf app)
expect_runs 3 0 three
tracewalk profile three --format branch-list -o lists/
cmp three lists/app.branch-list

head -c -3 chunks >cut_chunks
expect_runs 1 0 cut_chunks
expect_match err 'cut_chunks: the file is cut short'
head -c -3 plain >bad
expect_error 1 'bad: the file is cut short' profile bad
cat plain <(bytes 17 00) >bad
expect_error 1 'bad: the branch list at offset 0x0 is damaged' profile bad
head -c -3 plain.zst >bad
expect_status 1 tracewalk profile bad
expect_match err zstd
plain_form 1b 09 >bad
expect_error 1 'counts more atoms than it holds' profile bad
chunked 02 00 message >bad
expect_error 1 'version 2, .*use a newer tracewalk' profile bad
chunked 01 01 message >bad
expect_error 1 'offset 0x1d has zstd data that is cut or damaged' profile bad
expect_error 1 'no code for app' profile plain
expect_error 1 'holds branch lists and no trace' dump plain
expect_error 1 'cannot apply' profile plain --elf app --tid 7
expect_error 1 'there are lists for: app' profile plain --format branch-list --binary lib
expect_error 1 'this is a profile' profile "$frozen/version-1.jsonl" --format branch-list
# Lists that the code cannot give: N on a call, and an atom after a return.
plain_form 13 >bad
expect_status 1 tracewalk profile bad --elf app --strict
expect_match err 'impossible trace for app'
plain_form 3b 06 >bad
expect_status 1 tracewalk profile bad --elf app --strict
expect_match err 'goes on past an indirect branch'
# Twenty million empty binaries, each the bytes 12 00, in a few KiB.
{
	cat plain
	head -c 20M /dev/zero | tr '\0' '\22' | iconv -f LATIN1 -t UTF-16LE
} | zstd -q >bomb
expect_error 1 'expands past the limit' profile bomb

# The third E is mispredicted, two more are cancelled, and the last is never committed.
{
	begin_trace
	bytes f7 f7 f7 30 f7 f7 2e 02 f7 f7 95 03 f7 f7 2d 07 f7
} >guessed.bin
tracewalk profile guessed.bin --elf app --reg TRCIDR8=16 --format branch-list -q -o committed
expect_runs 1 100c committed

# T32, which a list marks in its address: nop; bne 0x1000; bx lr.
bytes 00 bf fd d1 70 47 >thumb.bin
{
	head -c 16 trace.bin
	bytes 86 00 10 00 00 00 00 00 00 20 fb f7
} >thumb_trace.bin
tracewalk profile thumb_trace.bin --image thumb.bin@0x1000 --format branch-list -o thumb
tracewalk profile thumb --image thumb.bin@0x1000 | head -n 7 >out
expect_equal T32 "$(xargs <out)" '2 1000-1002:3 1004-1004:1 0 2 1002->1000:2 1004->0:1'

# Profiles as people save them.
tracewalk profile trace.bin --elf app --format jsonl -o clean
expect_same() {
	tracewalk profile - --format jsonl | cmp - clean
}
expect_same <clean
sed 's/$/\r/' clean | expect_same
sed '1s/^/\xef\xbb\xbf \n/; s/^/  /; s/,/ , /g; G' clean | expect_same
sed -E 's/"(0x[0-9a-f]+|0123456789abcdef)"/\U&/g' clean | expect_same
sed '2i {"kind":"new"}' clean | sed 's/}$/,"new":[1]}/' | expect_same
sed 's/"count":1,/"count":1e0,/' clean | expect_same
head -c -1 clean | expect_same
jq -S . clean | expect_same
gzip <clean | expect_same
expect_runs 2 100c - < <(cat clean - clean <<<$'\xef\xbb\xbf')
expect_status 0 tracewalk report clean --elf app
expect_match out ' main'
expect_status 0 tracewalk report clean
expect_match err 'not found, and so without symbols.*: app'
sed '1s/}/,"sampled":true}/' clean >sampled
expect_error 1 'made of SPE samples' report sampled --elf app
expect_error 1 "line 13: it joins SPE's samples and exact counts" profile - < <(cat clean sampled)

while IFS='|' read -r edit message; do
	sed "$edit" clean >bad
	expect_error 1 "^tracewalk: bad: $message" profile bad
done <<-'EOF'
	s/"version":1/"version":2/|line 1: the profile is of version 2, .*use a newer tracewalk
	1d|is JSON, but does not begin with a line of kind "profile"
	2d|line 2: no "binary" line before it gives the build ID of app
	2s/0123/wxyz/|line 2: "build_id" is .*not a build ID
	3s/"0x1000"/4096/|line 3: "start" is 4096, which is not an address
	3s/"0x1000"/"0x10000000000000000"/|line 3: "start" is .* not an address
	3s/"0x1000"/"0x2000"/|line 3: .* do not make a range
	4s/"count":1/"count":-1/|line 4: "count" is -1, which is not a whole number
	4s/"count":1/"count":1.5/|line 4: "count" is 1.5
	4s/"count":1,//|line 4: "count" is missing
	4s/a64/x86/|line 4: "isa" is "x86"
	5s/}//|line 5: it is not JSON
	5s/.*/[]/|line 5: it is a JSON array
	5s/.*/null/|line 5: it is not a JSON object
	4s/"count":1/"count":Infinity/|line 4: "count" is Infinity
	1i # Monday|line 1: it is not JSON
	2s/}/,"path_bytes":"6"}/|line 2: "path_bytes" is "6", which is not pairs of hex digits
	2s/}/,"path_bytes":"6100"}/|line 2: "path_bytes" is .*not text
	2i {"kind":"loss"}|line 2: "reason" is missing
EOF
iconv -t UTF-16 clean >bad
expect_error 1 'is JSON in UTF-16' profile bad
printf '%s\n{"kind":"%0140000d"}\n' "$(head -n 1 clean)" 0 >bad
expect_error 1 'line 2: it is past the limit of 128 KiB' profile bad

# autofdo needs the binary for its layout, and bolt for its calls. A file with a build ID is not one that had none.
expect_error 1 'app is left out' profile clean
expect_status 0 tracewalk profile clean --format bolt
expect_match err 'app lacks the returns from its calls'
expect_error 1 'strict' profile clean --format bolt --strict
expect_error 1 'app is left out' profile clean --format lcov
sed 's/,"build_id":"[0-9a-f]*"//' clean >nameless
tracewalk profile nameless --elf app --format jsonl -o again
cmp again nameless
tracewalk profile trace.bin --image code.bin@0x1000 --format jsonl -o image
tracewalk profile image --image code.bin@0x1000 |
	cmp - <(tracewalk profile trace.bin --image code.bin@0x1000)

# Map and reduce, in two rounds, against one run over all the captures.
mkdir captures maps sums
for i in $(seq 12); do cp trace.bin "captures/$i"; done
find captures -type f -printf '%f\0' |
	xargs -0 -P 4 -I {} tracewalk profile captures/{} --elf app --format jsonl -o maps/{}.jsonl
# shellcheck disable=SC2016 # the inner shell expands it
find maps -name '*.jsonl' -print0 |
	xargs -0 -P 4 -n 5 sh -c 'tracewalk profile "$@" --format jsonl -o "sums/${1##*/}"' sh
tracewalk profile sums/*.jsonl --format jsonl |
	cmp - <(tracewalk profile captures/* --elf app --format jsonl)
expect_runs 14 100c sums/*.jsonl trace.bin clean

# A thousand inputs, with few descriptors to hold them open.
mapfile -t thousand < <(seq 1000 | sed 's/.*/clean/')
(
	ulimit -n 32
	expect_runs 1000 100c "${thousand[@]}"
)
