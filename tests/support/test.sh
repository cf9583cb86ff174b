# shellcheck shell=bash
# What every end-to-end script sources. Its one argument is the build folder. The script then runs
# in an empty folder, and ends at the first command that fails.
set -euo pipefail

build=$(realpath "$1")
source_dir=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
export build source_dir PATH="$build:$PATH" HOME="$scratch" LC_ALL=C
unset DEBUGINFOD_URLS
# An emulated program's start-up reads its environment. With the caller's left out, sync points and
# samples move far less from one machine to the next.
for name in $(compgen -e); do
	case $name in
	PATH | HOME | LC_ALL | PWD | TMPDIR | build | source_dir) ;;
	GCC | CC | *SAN_OPTIONS | NODE_PATH | LD_LIBRARY_PATH | PKG_CONFIG_PATH) ;;
	*) export -n "${name?}" ;;
	esac
done
# A browser's helpers can still be writing there.
trap 'rm -rf "$scratch" 2>/dev/null || true' EXIT
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
set -o errtrace
cd "$scratch"

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# expect_equal WHAT GOT WANT
expect_equal() {
	[ "$2" = "$3" ] || fail "$1: got '$2', expected '$3'"
}

# expect_status STATUS COMMAND...: runs it, with its output in the files out and err.
expect_status() {
	local want=$1 got=0
	shift
	"$@" >out 2>err || got=$?
	[ "$got" = "$want" ] || fail "$*: exit status $got, expected $want; it said: $(cat err)"
}

# expect_match FILE REGEX
expect_match() {
	grep -Eq -- "$2" "$1" || fail "no '$2' in $1: $(head -c 2000 "$1")"
}

# expect_no_match FILE REGEX
expect_no_match() {
	[ -f "$1" ] || fail "no file $1"
	if grep -Eq -- "$2" "$1"; then
		fail "'$2' in $1: $(grep -E -m 5 -- "$2" "$1")"
	fi
}
