# shellcheck shell=bash
# Builds programs/guest.c under names that look like markup, and records trace.data and spe.data.
# shellcheck source=tests/support/test.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"

root=(--sysroot /usr/aarch64-linux-gnu)
app='<b>app&"'
symbol=$'</script><img/src=x/onerror=window.broken=1>\x01\xff'

cp "$source_dir/tests/html/programs/guest.c" '<i>guest.c'
aarch64-linux-gnu-gcc -O1 -g -Wl,-z,now -o "$app" '<i>guest.c'
aarch64-linux-gnu-objcopy --redefine-sym "rare=$symbol" "$app"
tracewalk record -q --driver emulate -e cs_etm/timestamp,cycacc/u "${root[@]}" -o trace.data -- "./$app"
tracewalk record -q --driver emulate -e arm_spe_0/period=3/ "${root[@]}" -o spe.data -- "./$app"

# make_page NAME ARGUMENT...: writes NAME.html.
make_page() {
	expect_status 0 tracewalk report --format html -o "$1.html" "${@:2}"
}
