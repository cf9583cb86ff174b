#!/usr/bin/env bash
# FetchContent builds the library from a git URL, and nothing else of the project.
# shellcheck source=tests/install/outside.sh
. "$(dirname "$0")/outside.sh"

# A repository of the files as they are now, whether or not they are committed anywhere.
mkdir repository
tar -C "$source_dir" --exclude=.git --exclude='./build*' --exclude-tag-all=CMakeCache.txt -c . |
	tar -C repository -x --no-same-owner
git -C repository init -q -b main
git -C repository add -A
git -C repository -c user.name=test -c user.email= commit -q -m 'The working tree'

build_with_cmake fetched -DREPOSITORY="file://$PWD/repository" -DCMAKE_C_FLAGS='-O0 -flto' >log ||
	fail "$(cat log)"
expect_programs fetched
expect_no_match log '\[-W|cli/|formats/report/|tests/'
expect_match fetched/CMakeCache.txt '^CMAKE_BUILD_TYPE:STRING=$'
