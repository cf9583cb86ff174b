#!/usr/bin/env bash
# From source to reports and coverage, through real compilers, QEMU and genhtml.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

cp "$source_dir"/tests/report/programs/* .
root=(--sysroot /usr/aarch64-linux-gnu)
clang=(clang-19 --target=aarch64-linux-gnu -fuse-ld=lld)

# record PROGRAM [SPEC]: makes PROGRAM.data.
record() {
	tracewalk record -q --driver emulate -e "${2:-cs_etm//u}" "${root[@]}" -o "$1.data" -- "./$1"
}

# run STATUS COMMAND PROGRAM OPTION...
run() {
	expect_status "$1" tracewalk "$2" "$3.data" "${root[@]}" "${@:4}"
}

# query PROGRAM FILTER OPTION...: jq's answer about the array of the program's own rows.
query() {
	run 0 report "$1" --binary "/$1\$" --limit 0 --format jsonl "${@:3}"
	jq -rsc "$2" out
}

# line_of WORD [FILE]
line_of() {
	grep -n -m 1 -E "(/\*|//) $1( |\$)" "${2:-known.c}" | cut -d : -f 1
}

# expect_known PROGRAM: what holds however known.c was compiled. Its coverage is then in "out".
expect_known() {
	expect_equal "$1: entries" \
		"$(query "$1" 'INDEX(.function) | [.common, .rare, .left, .right, .never | .entries]')" \
		'[900,100,250,750,null]'
	expect_equal "$1: branch" \
		"$(query "$1" "map(select(.line == $(line_of tenth)) | [.minority, .taken + .not_taken])" --by branch)" \
		'[[100,1000]]'
	expect_equal "$1: targets" \
		"$(query "$1" "map(select(.line == $(line_of indirect))) | group_by(.to_function) |
			map([.[0].to_function, (map(.count) | add)])" --by target)" \
		'[["left",250],["right",750]]'

	run 0 profile "$1" --format lcov
	for record in "SF:$PWD/known.c" FNDA:900,common FNDA:0,never FNDA:1000,bump \
		"FN:$(line_of common-begins),common" "DA:$(line_of inlined),1000" \
		"DA:$(line_of rare-body),100" "DA:$(line_of never-body),0" \
		"DA:$(line_of never-called),0" "BRDA:$(line_of tenth),0,[01],100"; do
		expect_match out "^$record\$"
	done
	expect_match err 'left out for lack of debug information: .*libc.so.6'
}

aarch64-linux-gnu-gcc -O2 -g known.c -o gcc2
aarch64-linux-gnu-gcc -O0 -gdwarf-4 -no-pie known.c -o gcc0
"${clang[@]}" -O2 -g known.c -o clang2
llvm-objcopy-19 --only-keep-debug clang2 split.debug
llvm-objcopy-19 --strip-all --add-gnu-debuglink=split.debug clang2 split
"${clang[@]}" -O2 -g -gz=zstd known.c -o zstd
"${clang[@]}" -O2 -g -gsplit-dwarf -c known.c -o clang_dwo.o
"${clang[@]}" clang_dwo.o -o clang_dwo
aarch64-linux-gnu-gcc -O2 -gdwarf-4 -gsplit-dwarf known.c -o gcc_dwo
# The lines of a function that the linker discards lie at address 0, and over those that ran.
cat known.c - >with_unused.c <<<'void unused(void) { __asm__(".fill 2000, 4, 0xd503201f"); }'
sed -i '1i #line 1 "known.c"' with_unused.c
aarch64-linux-gnu-gcc -O2 -g -ffunction-sections -Wl,--gc-sections with_unused.c -o collected
record gcc2 cs_etm/timestamp/u
for program in collected gcc0 clang2 split zstd clang_dwo gcc_dwo; do
	record $program
done
for program in collected gcc2 clang2 split zstd clang_dwo gcc_dwo gcc0; do
	expect_known $program
done

# Without optimisation, lines have the counts that gcov gives them.
expect_match out "^DA:$(($(line_of tenth) - 1)),1001\$"
expect_match out "^DA:$(line_of indirect),1000\$"

run 0 profile gcc0 --format lcov -o known.info
eval "$(sed -n 's/^tracewalk: next: //p' err)" >log
mv known.html html
page=$(find html -name known.c.gcov.html)
expect_match "$page" 'lineCov"> +100 : .*rare-body'
expect_match "$page" 'lineNoCov"> +0 : .*never-body'
expect_match "$page" 'was taken 100 times.*tenth'
grep -A 1 '>common<' "$(find html -name known.c.func.html)" >common
expect_match common '>900<'

# The command also works if a source file is elsewhere, and if the name of one is not UTF-8.
echo 'int absent(void) { return 0; }' >absent.c
echo 'int absent(void); int main(void) { return absent(); } /* accent */' >$'caf\xe9.c'
aarch64-linux-gnu-gcc -g absent.c $'caf\xe9.c' -o latin
rm absent.c
record latin
run 0 profile latin --format lcov -o latin.info
eval "$(sed -n 's/^tracewalk: next: //p' err)" >log 2>&1
expect_match "$(find latin.html -name $'caf\xe9.c.gcov.html')" 'lineCov"> +1 : .*accent'

# Binaries that share a source file add up in one record.
expect_status 0 tracewalk profile gcc0.data clang2.data "${root[@]}" --format lcov -q
expect_equal records "$(grep -c '^SF:' out)" 1
expect_match out '^FNDA:1800,common$'
expect_no_match err .

# Every way of ranking accounts for every instruction.
run 0 profile gcc2 --format jsonl
total=$(jq -n '[inputs | select(.kind == "range") | .count * .instructions] | add' out)
for by in function binary line address; do
	run 0 report gcc2 --by $by --limit 0 --format jsonl
	expect_equal "total by $by" "$(jq -s 'map(.instructions // .count) | add' out)" "$total"
done

run 0 report gcc2
expect_match out '^ +share +instructions +entries +binary +function$'
expect_match out '% +[0-9,]+ +900 +gcc2 +common$'
expect_match out 'Shown: 20 of [0-9]+ functions'
run 0 report gcc2 --by line --binary gcc2
expect_match out "known.c:$(line_of inlined) +sink \\+= by;"
run 0 report gcc2 --by binary --format csv --limit 1
expect_equal csv "$(head -n 1 out) $(wc -l <out)" 'percent,instructions,binary,build_id 2'

run 0 report gcc0 --annotate main
expect_match out "known.c:$(line_of tenth)  if \\(i % 10 == 0\\)"
expect_match out '^  1,000 .* -> \+0x[0-9a-f]+  taken 900, not taken 100$'
expect_match out '^    900 .* bl .* -> common$'
expect_match out '^      \. .* bl .* -> never$'
expect_match out 'blr .* -> right \(750\), left \(250\)$'
run 0 report gcc0 --annotate never
expect_match out '^never ran$'
run 1 report gcc0 --annotate comon
expect_match err "no function is called 'comon'; near names: .*common"
run 2 report gcc0 --annotate main --by line

# C++.
aarch64-linux-gnu-g++ -O2 -g shapes.cc -o gxx -static-libstdc++ -static-libgcc
"${clang[@]}" --driver-mode=g++ -O2 -g shapes.cc -o clangxx -static-libstdc++ -static-libgcc
for program in gxx clangxx; do
	record $program
	expect_equal "$program: virtual calls" \
		"$(query $program '.[:2] | map([.to_function, .count])' --by target)" \
		'[["shapes::Square::sides() const",900],["shapes::Triangle::sides() const",100]]'
	while read -r want name; do
		expect_equal "$program: $name" \
			"$(query $program 'map(select(.symbol_offset == 0).count)' --annotate "$name")" "$want"
	done <<-'END'
		[1000,30] shapes::add
		[30] shapes::add(long,long)
		[1000] _ZN6shapes3addEi
		[7] shapes::mix<int, long>
		[7,5] shapes::mix
		[5] void shapes::mix<...>(char, short)
	END
	run 1 report $program --annotate sides
	expect_match err 'near names: .*shapes::Square::sides\(\) const'
	run 0 profile $program --format lcov
	expect_match out "^DA:$(line_of template-body shapes.cc),12\$"
	expect_match out '^FNDA:30,_ZN6shapes3addEll$'
done

# Without debug information there are functions, but no coverage.
rm split.debug
run 1 profile split --format lcov -o none.info
expect_match err 'no binary has debug information: .*/split.*build with -g'
[ ! -e none.info ] || fail "an empty tracefile was written"

echo damaged >junk
llvm-objcopy-19 --update-section .debug_info=junk clang2
run 1 profile clang2 --format lcov --binary clang2
expect_match err 'lack of readable debug information: .*/clang2; it is damaged'
expect_no_match err 'build with -g'

# Two windows that meet hold all of the trace.
instructions() {
	run 0 report gcc2 --by binary --format jsonl "$@"
	jq -s 'map(.instructions) | add' out
}
run 0 info gcc2 --times --format jsonl
read -r first last first_ns < <(jq -r 'select(.kind == "times") | [.first, .last, .first_ns] | @tsv' out)
run 0 dump gcc2 --packets --format jsonl
read -r span middle < <(jq -rs 'map(select(.kind == "timestamp").value) |
	"\(first),\(last) \(.[length / 2 | floor])"' out)
expect_equal span "$first,$last" "$span"
# The emulated counter ticks once a nanosecond.
middle_ns=$((first_ns + middle - first))
before=$(instructions --time ",$middle")
after=$(instructions --time "$middle,")
expect_equal windows $((before + after)) "$total"
seconds=$(printf '%d.%09d' $((middle_ns / 1000000000)) $((middle_ns % 1000000000)))
expect_equal seconds "$(instructions --time "0ms, $seconds S")" "$before"
expect_equal nanoseconds "$(instructions --time "${middle_ns}ns,")" "$after"
run 0 dump gcc2 --time "$middle," --format jsonl
expect_equal dump "$(jq -n '[inputs | .instructions] | add' out)" "$after"
run 1 profile gcc2 --time "$((last + 1)),"
expect_match err 'window of --time.*info --times'
expect_equal 'from the start' "$(instructions --time "+$((middle - first)),")" "$after"
expect_equal 'in seconds' "$(instructions --time "+0s,+$((middle - first))ns")" "$before"
# A window must cut, but not each of several inputs.
for command in report profile dump; do
	for window in 'none 1ns,' 'none +0,' "none ,$((last + 1))" 'none ,+1000s' 'all 1ns,2ns' 'all +1000s,'; do
		run 1 $command gcc2 --time "${window#* }"
		expect_match err "cuts off ${window% *} of the trace.* from $first to $last, or from [0-9.]+s to"
	done
done
cp gcc2.data earlier.data
record gcc2 cs_etm/timestamp/u
expect_equal 'one of two' "$(instructions earlier.data --time ",$((last + 1))")" "$total"
run 1 report gcc0 --time 1,
expect_match err 'no timestamps.*cs_etm/timestamp/u'
run 2 dump gcc2 --packets --time 1,
for window in 5 ',' 9,3 ,0 1,2,3 1.5,2 1s,2 '1.5ns,' '-1,' '1h,' '.s,' '99999999999s,' +1,2 '++1,' '+,'; do
	run 2 report gcc2 --time "$window"
done
