#!/usr/bin/env bash
# What cmake --install gives works, also after the prefix is moved.
# shellcheck source=tests/install/outside.sh
. "$(dirname "$0")/outside.sh"

expect_status 0 cmake --install "$build" --prefix first
mv first moved
prefix=$PWD/moved
lib=$(dirname "$(find "$prefix" -name libtracewalk.a)")

# pkg-config.
export PKG_CONFIG_PATH=$lib/pkgconfig
expect_equal version "tracewalk $(pkg-config --modversion tracewalk)" "$(moved/bin/tracewalk --version)"
read -ra shared_flags < <(pkg-config --cflags --libs tracewalk)
read -ra static_flags < <(pkg-config --cflags --libs --static tracewalk)
mkdir plain
gcc "$program" "${shared_flags[@]}" -Wl,-rpath,"$lib" -o plain/shared
gcc -static "$program" "${static_flags[@]}" -o plain/static
expect_programs plain

# find_package.
build_with_cmake found -DCMAKE_PREFIX_PATH="$prefix"
expect_programs found

# Each header compiles alone, in both languages.
headers=("$prefix"/include/tracewalk/*.h)
for header in "${headers[@]}"; do
	echo "#include <tracewalk/${header##*/}>" >"alone_${header##*/}.c"
done
for compiler in 'gcc -std=c11' 'clang-19 -std=c11' 'g++ -xc++ -std=c++11' 'clang-19 -xc++ -std=c++20'; do
	$compiler -fsyntax-only -Wall -Wextra -Wshadow -pedantic -Werror -I"$prefix/include" alone_*.c
done

# Both libraries export what the headers declare, and nothing else.
printf '#include "%s"\n' "${headers[@]}" >all.c
gcc -fsyntax-only -I"$prefix/include" -aux-info prototypes all.c
sed -nE 's|^/\* [^ ]*/include/tracewalk/[^(]*[ *]([a-z0-9_]+) \(.*|\1|p' prototypes | sort >declared
expect_match declared '^tw_capture_open$'
expect_no_match declared '^([^t]|t[^w]|tw[^_])'
nm -D --defined-only "$lib/libtracewalk.so" | awk '$2 != "A" { print $3 }' >versioned
sed -E 's/@@TRACEWALK_[0-9.]+$//' versioned | sort | diff declared - ||
	fail "the shared library differs from the headers: see cmake/tracewalk.map"
expect_no_match versioned '^[^@]*$'
nm -g --defined-only "$lib/libtracewalk.a" | awk 'NF == 3 { print $3 }' | sort | diff declared -

# tracewalk.h declares them all, with C linkage.
{
	echo '#include <tracewalk/tracewalk.h>'
	sed 's/.*/auto *use_& = \&&;/' declared
	echo 'int main() {}'
} >all.cc
g++ all.cc "${shared_flags[@]}" -o all

# Padding in an option struct would hold garbage that a later release took for a field.
# Clang looks only at the structs that it lays out.
clang-19 -fsyntax-only -Wpadded -Xclang -fdump-record-layouts-complete -I"$prefix/include" all.c \
	>layouts 2>padding
expect_match padding "padding.*struct tw_packet'"
expect_no_match padding "padding.*struct tw_([a-z_]+_opts|registers)'"

# Sizes and offsets that compiled programs depend on.
gcc -fsyntax-only -I"$prefix/include" "$source_dir/tests/install/layout.c"

# What only the command uses stays out.
readelf -d "$lib/libtracewalk.so" >needs
expect_no_match needs libdw
