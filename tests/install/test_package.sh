#!/usr/bin/env bash
# The .deb, unpacked: its command, man page and completion work, and it names what it needs.
# shellcheck source=tests/support/test.sh
. "$(dirname "$0")/../support/test.sh"

expect_status 0 cpack --config "$build/CPackConfig.cmake" -B "$PWD/packed"
expect_no_match err Warning
dpkg-deb -x packed/tracewalk_*.deb root
PATH=$PWD/root/usr/bin:$PATH

dpkg-deb -f packed/tracewalk_*.deb Depends >depends
for package in libc6 libcapstone libdw libelf libjson-c liblzma libprotobuf-c libzstd zlib; do
	expect_match depends "(^|, )$package"
done

cp "$source_dir/examples/capture/primes" .
expect_status 0 tracewalk record --driver emulate --truth truth -o run.data -- ./primes
expect_status 0 tracewalk profile run.data --strict --format jsonl
branches() {
	jq -c 'select(.kind == "branch") | [.from, .to, .count]' "$1" | sort
}
branches truth >true_branches
expect_match true_branches 0x
branches out | diff true_branches -

# completions WORD...: what the last is completed to.
# shellcheck source=share/completion.bash
. root/usr/share/bash-completion/completions/tracewalk
completions() {
	COMP_WORDS=(tracewalk "$@")
	COMP_CWORD=$#
	_tracewalk tracewalk "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}
expect_equal commands "$(completions re)" 'report replay record'
expect_equal alias "$(completions dump --sy)" '--sysroot --symfs'
expect_equal 'option with a letter' "$(completions info --out)" --output
expect_equal choices "$(completions profile --format b)" 'bolt branch-list'
expect_equal 'after a sign' "$(completions record --driver = '')" 'perf emulate'
expect_equal files "$(completions profile --elf '')" ''
expect_equal "the program's own options" "$(completions record -- ls --)" ''

groff -man -ww -Tascii -P-cbou -rLL=1000n root/usr/share/man/man1/tracewalk.1 >page 2>warnings
expect_no_match warnings .
for command in $(completions ''); do
	[[ $command != *help && $command != --version ]] || continue
	sed -n "/^TRACEWALK ${command^^}\$/,/^[A-Z]/p" page >section
	tracewalk "$command" --help >help
	for option in $(completions "$command" --); do
		[ "$option" = --help ] || expect_match section "(^ +(-., )?|also )$option\\b"
	done
	# Not a word of the help is lost.
	tr -d ' \n' <section >squeezed
	sed -E 's/^usage://; s/^([A-Z][a-zA-Z ]*):$/\1/' help | tr -d ' \n' | grep -qFf - squeezed ||
		fail "the man page differs from 'tracewalk $command --help'"
done
