#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It records some work, and leaves the results on the disk.
set -e
trap 'poweroff -f' EXIT
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /out
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
while read -r module; do insmod "$module"; done </modules

# Forms that vmlinux does not have: static keys that are turned on, and live ftrace sites.
echo 1 >/proc/sys/kernel/sched_schedstats
cd /sys/kernel/tracing
echo 1 >events/sched/sched_process_exec/enable
echo __arm64_sys_execve do_exit >set_ftrace_filter
echo function >current_tracer

cd /out
cat /proc/kallsyms >kallsyms
cat /proc/modules >modules
{
	awk '$3 == "_stext" || $3 == "_etext" { printf "%s ", $1 } END { print "" }' kallsyms
	while read -r _ size _ _ _ address _; do
		printf '%x %x\n' $((address)) $((address + size))
	done <modules
} >/stretches
# shellcheck disable=SC2016
guest sh -c '
	for round in 1 2 3; do
		dd if=/dev/vda bs=4k count=40 iflag=direct 2>/dev/null | gzip | md5sum &
		ls -lR /sys/class/block/ /proc/self/ | sort | wc
		mkdir /$round && cp /init /$round && rm -r /$round
		wait
	done' </stretches
tar cf /dev/vda .
sync
