# The kernel's NTFS driver, as source and as destination. Debian's 6.1 lacks it.

check_round_trip() { mount_image ntfs3 ntfs; round_trip ntfs; }
check_update() { mount_image ntfs3 ntfs; update_and_delete ntfs; }

# The driver keeps mode and owner in attributes of its own, such as $LXMOD.
check_mode_survives() {
	mount_image ntfs3 ntfs
	mkdir src
	install -m 600 -o 5 -g 50 /etc/hosts src/secret
	exits 0 ringsync sync src ntfs/copy
	exits 0 ringsync sync src ntfs/copy
	remount_image ntfs3 ntfs
	exits 0 stat -c '%a %u %g' ntfs/copy/secret
	has '^600 5 50$'
}

check_destination_settles() { mount_image ntfs3 ntfs; make_tree src; settles src ntfs/copy; }

check_source_settles() {
	mount_image ntfs3 ntfs
	make_tree ntfs/src
	settles ntfs/src copy
	exits 0 ringsync verify --strict ntfs/src copy
}
