# SMB 3, served by Samba, as source and as destination.

check_round_trip() { mount_smb smb; round_trip smb; }
check_update() { mount_smb smb; update_and_delete smb; }
check_doctor() { mount_smb smb; doctor_knows smb; }

check_rewritten_source() { mount_smb smb; never_torn smb; }
check_fsync_unchanged() { mount_smb smb; flushes_unchanged_files smb; }
check_settles() { mount_smb smb; make_tree src; settles src smb/copy; }

check_dry_run_agrees() {
	mount_smb smb
	make_tree src
	exits 0 ringsync sync src smb/copy
	changes() { ringsync sync "$1" src smb/copy | sed -E 's/^(would sync|synced) //; s/ engine=\S+ ms=\S+//' | sort; }
	changes -n >predicted
	changes -v >actual
	diff predicted actual
}

check_direct() {
	mount_smb smb
	make_tree src
	exits 0 ringsync sync --direct src smb/copy
	lacks O_DIRECT
	exits 0 ringsync sync --direct smb/copy back
	lacks O_DIRECT
	diff -r src back
}

check_verify_direct() {
	mount_smb smb
	make_tree src
	exits 0 ringsync sync src smb/copy
	exits 0 strace -f -o trace -e trace=openat,fcntl ringsync verify --direct src smb/copy
	out=$(grep "O_DIRECT\b" trace)
	has 'openat.*O_DIRECT'
	lacks EINVAL
}
