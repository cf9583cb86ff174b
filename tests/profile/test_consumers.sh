#!/usr/bin/env bash
# The whole way, with the real tools: build, record under QEMU, profile, convert, optimise, run.
# The converters are run by the commands that tracewalk shows. docs/profiles.md has these recipes.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

PATH=/usr/lib/llvm-19/bin:$PATH
programs=$source_dir/tests/profile/programs
cc=(clang --target=aarch64-linux-gnu -O2 -gdwarf-4 -fdebug-info-for-profiling)
# 49,500 from the rare rounds, 20,275 from the tables, and one for each round.
answer=70775

# compile LINKER FLAG...: app and libwork.so
compile() {
	local link=("-fuse-ld=$1" "-Wl,--build-id")
	"${cc[@]}" "${link[@]}" -Wl,--emit-relocs -shared -fPIC "$programs/library.c" -o libwork.so
	"${cc[@]}" "${link[@]}" "${@:2}" "$programs/app.c" -L. -lwork -Wl,-rpath,"\$ORIGIN" -o app
}

record() {
	expect_equal output "$(tracewalk record --driver emulate -q -- ./app)" $answer
}

expect_answer() {
	expect_equal "output of $1" "$(qemu-aarch64 -L /usr/aarch64-linux-gnu "$1")" $answer
}

# convert OPTION...: writes profiles, and runs what tracewalk says comes next.
convert() {
	rm -f ./*.prof ./*.fdata "it's here"/*
	expect_status 0 tracewalk profile perf.data --binary '/(app|libwork\.so)$' -o "it's here/" "$@"
	sed -n 's/^tracewalk: next: //p' err >next
	bash -e next >converted 2>&1 || fail "$(cat next converted)"
	mv "it's here"/* .
}

# AutoFDO 0.19 can read these programs, which inline nothing. It misreads most, so it is not named.
convert_by_autofdo() {
	convert "$@"
	expect_no_match err 'next:'
	for binary in app libwork.so; do
		create_llvm_prof --profiler=text --profile=$binary.autofdo.txt --out=$binary.prof \
			--binary="$([ -e $binary.debug ] && echo $binary.debug || echo $binary)"
	done
}

expect_samples() {
	llvm-profdata merge --sample --text app.prof libwork.so.prof -o samples
	expect_match samples '^choose:[0-9]+:1000$'
	expect_match samples '^often:[0-9]+:900$'
	expect_match samples '^ [0-9.]+: 100 seldom:100$'
	expect_match samples '^ [0-9.]+: 900 often:900$' # the real target of an indirect call
	expect_equal 'the line of the library' "$(grep -A 1 '^in_library:' samples | tail -n 1)" ' 2: 900'
}

# With the profile, clang knows how often each function is entered.
optimise_with_clang() {
	"${cc[@]}" -fprofile-sample-use=app.prof -S -emit-llvm "$programs/app.c" -o app.ll
	expect_match app.ll '"function_entry_count", i64 90[01]'
	"${cc[@]}" -fprofile-sample-use=app.prof -fuse-ld=lld "$programs/app.c" -L. -lwork \
		-Wl,-rpath,"\$ORIGIN" -o app.fdo
	expect_answer ./app.fdo
}

check_autofdo() {
	local differs=$1
	convert_by_autofdo
	expect_match err 'AutoFDO 0.19 .* use --format llvm-profgen'
	if [ "$differs" = yes ]; then
		expect_no_match app.prof 'often:[0-9]+:900$'
		# Current AutoFDO takes the offset at which the file holds the code.
		local address offset base
		address=$(llvm-nm app | awk '$3 == "seldom" { print $1 }')
		read -r offset base < <(llvm-readelf -l app | awk '/LOAD.* R E / { print $2, $3 }')
		expect_match app.autofdo.txt ">$(printf %x $((0x$address - base + offset))):100\$"
		convert_by_autofdo --addresses first-segment
	fi
	expect_samples
}

check_profgen() {
	convert --format llvm-profgen
	expect_no_match err warning
	expect_samples
	expect_match samples '^in_library:[0-9]+:900$' # every call comes from another binary
}

check_bolt() {
	convert --format bolt
	expect_no_match err warning
	# Both ways of the branch in choose, one of which is a fall-through.
	local branch
	branch=$(awk '$2 == "choose/1" && $5 == "choose/1" { ways[$3] = ways[$3] " " $8 }
		END { for (at in ways) print ways[at] }' app.fdata | grep -E '^ (100 900|900 100)$')
	[ -n "$branch" ]
	expect_match app.fdata '^1 choose/1 [0-9a-f]+ 1 often/1 0 0 900$'
	expect_match libwork.so.fdata '^0 \[unknown\] 0 1 in_library 0 0 900$'
	# The two arms meet again, one of them by a return onto the head of a block.
	expect_equal 'flow into the join' "$(awk '$2 == "choose/1" && $5 == "choose/1" { into[$6] += $8 }
		END { for (at in into) if (into[at] > most) most = into[at]; print most }' app.fdata)" 1000
	mkdir -p bolted
	for binary in app libwork.so; do
		llvm-bolt $binary -o bolted/$binary --data=$binary.fdata --reorder-blocks=ext-tsp \
			--reorder-functions=cdsort --split-functions >bolt.log 2>&1 || fail "$(cat bolt.log)"
		expect_match bolt.log 'functions in the binary .* have non-empty execution profile'
	done
	expect_answer bolted/app
}

# Only lld's layouts part file offsets from addresses.
for layout in 'lld -pie yes' 'lld -no-pie yes' 'bfd -pie no' 'bfd -no-pie no'; do
	read -r linker kind differs <<<"$layout"
	compile "$linker" "$kind" -Wl,--emit-relocs
	record
	check_autofdo "$differs"
	[ "$kind" = -no-pie ] || optimise_with_clang
	check_profgen
	[ "$kind" = -pie ] || optimise_with_clang
	check_bolt

	# Branch lists that were made without the binaries give the same ranges in the end.
	mkdir -p away
	mv app libwork.so away
	expect_status 0 tracewalk profile perf.data --format branch-list -o lists
	expect_match err 'tells the ELF addresses of .*/app'
	mv away/* .
	for input in perf.data lists; do
		tracewalk profile $input --binary '/(app|libwork\.so)$' --format jsonl |
			grep '"range"' >$input.ranges
	done
	cmp perf.data.ranges lists.ranges
done

for format in bolt llvm-profgen autofdo; do
	expect_status 1 tracewalk profile perf.data --format $format -o mixed
	expect_match err "a profile for $format holds one binary; choose with --binary .* -o DIR/.*libwork"
	[ ! -e mixed ]
done
expect_match err 'or join them with --format simpleperf'
tracewalk profile perf.data --format simpleperf -o joined
tracewalk profile perf.data -q -o apart/
expect_match joined '^// Please split this file'
cmp <(sed 1d joined | sort) <(sort apart/*)

# The next command's result is named after the profile, and never is the profile.
while read -r profile result; do
	expect_status 0 tracewalk profile perf.data --binary '/app$' --format llvm-profgen -o "$profile"
	eval "$(sed -n 's/^tracewalk: next: //p' err)" 2>converted
	llvm-profdata show --sample "./$result" | grep -c '^Function: choose' >out
done <<-'EOF'
	one.txt one.prof
	two.prof two.prof.prof
	app.2 app.2.prof
	-x -x.prof
EOF
expect_status 0 tracewalk profile perf.data --binary '/app$' --format llvm-profgen
expect_no_match err 'next:'

# What the consumers would pass over in silence.
compile lld -gdwarf-5
record
expect_status 0 tracewalk profile perf.data --binary '/app$' --format bolt
expect_match err 'app has no relocations'
convert --format llvm-profgen
expect_samples

compile lld -gline-tables-only
record
convert --format llvm-profgen
expect_samples
compile lld -gline-tables-only -fno-debug-info-for-profiling
record
expect_status 0 tracewalk profile perf.data --binary '/app$' --format llvm-profgen -o app.txt
expect_match err 'app lacks debug information on functions'
expect_no_match err 'next:'

# The DWARF of a function that the linker discarded lies at 0, and over the code that ran.
printf '%s\n' 'void discarded(void) { __asm__(".fill 20000, 4, 0xd503201f"); }' >discarded.c
for linker in bfd lld; do
	compile $linker discarded.c -ffunction-sections -Wl,--gc-sections,--emit-relocs
	record
	expect_status 0 tracewalk profile perf.data --binary '/app$' --format llvm-profgen -o app.txt
	expect_match err 'app has debug information of discarded functions .*llvm-dwarfutil'
	expect_no_match err 'next:'
	check_bolt
	llvm-dwarfutil app app
	check_profgen
	expect_no_match samples discarded
done

# A separate debug file, and then none.
compile lld
record
llvm-objcopy --only-keep-debug app app.debug
llvm-objcopy --strip-debug --add-gnu-debuglink=app.debug app
convert --format llvm-profgen
expect_samples
llvm-objcopy --strip-all --keep-section=.gnu_debuglink app
for format in bolt llvm-profgen; do
	expect_status 0 tracewalk profile perf.data --binary '/app$' --format $format -o app.txt
	expect_match err 'app is stripped'
done
convert_by_autofdo --addresses first-segment
expect_samples
rm app.debug
for format in autofdo llvm-profgen; do
	expect_status 0 tracewalk profile perf.data --binary '/app$' --format $format -o app.txt
	expect_match err 'app has no debug information'
	expect_no_match err 'next:'
done
expect_status 0 tracewalk profile perf.data --binary '/app$' --format bolt --quiet
[ ! -s err ]

# Two programs of one name.
for number in 1 2; do
	mkdir $number
	echo "void only_$number(void) {} int main(void) { only_$number(); }" >$number/app.c
	"${cc[@]}" -O0 -fuse-ld=lld $number/app.c -o $number/app
	tracewalk record --driver emulate -q -o $number.data -- $number/app
done
expect_status 0 tracewalk profile 1.data 2.data --binary '/app$' --format llvm-profgen -o two/
sed -n 's/^tracewalk: next: //p' err | bash -e 2>converted
llvm-profdata merge --sample --text two/app.prof -o samples
expect_match samples '^only_1:[0-9]+:1$'
llvm-profdata merge --sample --text two/app~2.prof -o samples
expect_match samples '^only_2:[0-9]+:1$'
