#!/usr/bin/env bash
# Pages in Chromium, as a reader uses them. The steps are in steps.js.
# shellcheck source=tests/html/guest.sh
source "$(dirname "$0")/guest.sh"

make_page trace trace.data "${root[@]}"
make_page spe spe.data "${root[@]}"
make_page lost trace.data
node "$source_dir/tests/html/steps.js"
