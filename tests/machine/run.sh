#!/usr/bin/env bash
# run.sh BUILD [PACKAGE]: boots one of Debian's arm64 kernels under QEMU, records the whole machine,
# and holds what is decoded against what ran. Downloads and the recording stay in BUILD/machine.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
package=${2:-linux-image-cloud-arm64}
mkdir -p "$build/machine/$package"
cd "$build/machine/$package"

# shellcheck source=tests/support/arm64_packages.sh
. "$here/../support/arm64_packages.sh"

download() {
	local image
	image=$(arm64_apt "$PWD/unpacked" apt-cache depends "$package" | awk '/Depends: linux-image/ { print $2 }')
	unpack_arm64 "$PWD/unpacked" "${image:=$package}" "$image-dbg" busybox-static
	mv unpacked root
}

make_initrd() {
	local name path
	rm -rf initrd
	mkdir -p initrd/bin
	aarch64-linux-gnu-gcc -O2 -static -I"$here/../.." "$here/guest.c" -o initrd/bin/guest
	cp root/bin/busybox initrd/bin
	install "$here/init.sh" initrd/init
	for name in virtio_ring virtio virtio_mmio virtio_blk; do
		path=$(cd root && find lib/modules -name "$name.ko*")
		[ -n "$path" ] || continue # it is built in
		install -D "root/$path" "initrd/$path"
		echo "/$path" >>initrd/modules
	done
	(cd initrd && find . | cpio --quiet -o -H newc) >initrd.cpio
}

record() {
	rm -rf disk saved
	truncate -s 64M disk
	timeout 1800 qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve=off -smp 2 -m 512 \
		-accel tcg,thread=single -nodefaults -nic none -display none -no-reboot -serial file:console \
		-kernel root/boot/vmlinuz-* -initrd initrd.cpio \
		-append 'console=ttyAMA0 quiet panic=-1 cryptomgr.notests nosoftlockup' \
		-drive file=disk,format=raw,if=none,id=disk -device virtio-blk-device,drive=disk \
		-plugin "$build/tests/libmachine_plugin.so" -d int,plugin -D exceptions
	mkdir -p saved
	tar xf disk -C saved
	[ -f saved/kcore ] || {
		cat console >&2
		exit 1
	}
}

[ -d root ] || download
if [ ! -f saved/kcore ]; then
	make_initrd
	record
fi

# The capture's folder as perf record --kcore leaves it, and every binary that ran.
mkdir -p perf.data/kcore_dir sysroot
cp saved/{kcore,kallsyms,modules} perf.data/kcore_dir
cp -r initrd/{bin,lib} sysroot
ln -sf "$PWD"/root/usr/lib/debug/boot/vmlinux-* sysroot/vmlinux
ln -sfT ../root/usr sysroot/usr
"$build/tests/machine_check"
