# --direct --iopoll, on an NVMe disk with a poll queue.

queue=/sys/block/nvme0n1/queue

polled_sync() { timeout -s KILL 40 ringsync sync --direct --iopoll "$@"; }

# copies_with_polling DST [FLAG...]
copies_with_polling() {
	make_tree src
	head -c 20M /dev/urandom >src/huge
	sync
	exits 0 polled_sync "${@:2}" src "$1"
	has engine=uring
	diff -r src "$1"
}

refuses_polling() {
	make_tree src
	exits 64 polled_sync src "$1"
	[ ! -e "$1" ] || fail "$1 was made"
}

check_default_chunk() { copies_with_polling copy; }
check_largest_chunk() { copies_with_polling copy --chunk 16M; }

check_small_requests() {
	before=$(<$queue/max_sectors_kb)
	trap 'echo "$before" >$queue/max_sectors_kb' EXIT
	echo 32 >$queue/max_sectors_kb
	copies_with_polling copy
}

# mount_mapped TABLE mounts a device-mapper device at ./mapped until the check ends.
mount_mapped() {
	modprobe dm-mod
	dmsetup create --noudevsync stacked --table "$1"
	trap 'umount mapped; dmsetup remove --noudevsync stacked' EXIT
	mkfs.ext4 -q -F -b 4096 -E nodiscard /dev/dm-0
	mkdir mapped
	mount /dev/dm-0 mapped
}

# Device-mapper passes polling on since Linux 5.18.
copies_to_mapped() {
	if kernel_before 5.18; then refuses_polling mapped/copy; else copies_with_polling mapped/copy; fi
}

check_stacked_device() {
	mount_mapped '0 262144 linear /dev/nvme0n1p2 0'
	copies_to_mapped
}

check_striped_device() {
	mount_mapped '0 262144 striped 2 128 /dev/nvme0n1p2 0 /dev/nvme0n1p2 131072'
	copies_to_mapped
}

check_device_without_polling() {
	truncate -s 64M image
	mkfs.ext4 -q image
	mkdir loop
	mount -o loop image loop
	refuses_polling loop/copy
}

check_doctor() {
	exits 0 timeout -s KILL 40 ringsync doctor .
	has 'polling +yes'
}

check_doctor_without_polling() {
	truncate -s 64M image
	mkfs.ext4 -q image
	mkdir loop
	mount -o loop image loop
	exits 0 timeout -s KILL 40 ringsync doctor loop
	has 'polling +no'
}

# Once the limit drops under a run, Linux 6.1 retries its requests for ever. A signal must still end it.
check_signal_while_stalled() {
	mkdir src
	head -c 50M /dev/zero >src/large
	before=$(<$queue/max_sectors_kb)
	trap 'echo "$before" >$queue/max_sectors_kb' EXIT
	(sleep 3 && echo 32 >$queue/max_sectors_kb) &
	code=0
	timeout --preserve-status -k 10 6 ringsync sync --direct --iopoll --bwlimit 2M src copy || code=$?
	# A kernel that refuses such a request, instead, fails the file.
	[[ $code = 143 || $code = 1 ]] || fail "exit $code"
	[ -z "$(ls -A copy)" ] || fail "left behind: $(ls -A copy)"
}
