# The guest's first process. It sets the machine up, runs every check and powers off.
#
# A suite is a file of functions named check_*. Each runs in a shell of its own, under
# set -e, in an empty directory on ext4. A check that fails does not stop the others.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root TMPDIR=/disk/tmp LC_ALL=C.UTF-8

boot() {
	mount -t proc proc /proc
	mount -t sysfs sys /sys
	mount -t devtmpfs dev /dev
	mount -t tmpfs run /run
	ln -s /proc/self/fd /dev/fd
	ln -sf /proc/self/mounts /etc/mtab
	ln -sfn /run /var/run
	printf '%s:x:%d:%d::/:/bin/sh\n' root 0 0 _rpc 105 65534 statd 106 65534 nobody 65534 65534 >/etc/passwd
	printf '%s:x:%d:\n' root 0 nogroup 65534 >/etc/group
	echo '127.0.0.1 localhost guest' >/etc/hosts
	busybox hostname guest
	busybox ip link set lo up
	install -D -t /usr/local/bin /share/bin/*

	modprobe nvme poll_queues=1
	modprobe -a loop fuse
	until [ -e /dev/nvme0n1 ]; do sleep 0.1; done
	# The first partition is /disk. The second is for checks to format.
	printf ',3G\n,\n' | sfdisk -q /dev/nvme0n1
	mkfs.ext4 -q -E nodiscard /dev/nvme0n1p1
	mkdir /disk
	mount -o noatime /dev/nvme0n1p1 /disk
	mkdir -m 1777 $TMPDIR
}

run_check() {
	local suite=$1 check=$2 name=${1%.sh}/${2#check_} start=$SECONDS
	[[ $name =~ $(</share/only) ]] || return 0
	mkdir -p "/disk/$name"
	# shellcheck disable=SC2016
	if timeout -s KILL 400 bash -c 'cd "$0"; source /share/helpers.sh; source "$1"; "$2"' \
		"/disk/$name" "/share/suites/$suite" "$check" >/run/output 2>&1 </dev/null; then
		echo "ok    $name ($((SECONDS - start)) s)"
		grep '^note: ' /run/output
		passed=$((passed + 1))
	else
		echo "FAIL  $name ($((SECONDS - start)) s)"
		sed 's/^/      /' /run/output
		failed=$((failed + 1))
	fi
}

trap 'busybox reboot -f' EXIT
set -e
boot
set +e
echo "Linux $(uname -rm)"
passed=0 failed=0
for suite in $(</share/order); do
	for check in $(grep -o '^check_\w*' "/share/suites/$suite"); do
		run_check "$suite" "$check"
	done
done
echo "$passed passed, $failed failed"
echo $((failed > 0 || passed == 0)) >/share/status
