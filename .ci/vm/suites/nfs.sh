# NFS 3 and 4.2, as source and as destination.

check_v3_round_trip() { mount_nfs 3 nfs; round_trip nfs; }
check_v4_round_trip() { mount_nfs 4.2 nfs; round_trip nfs; }
check_v3_update() { mount_nfs 3 nfs; update_and_delete nfs; }
check_v4_update() { mount_nfs 4.2 nfs; update_and_delete nfs; }
check_v4_doctor() { mount_nfs 4.2 nfs; doctor_knows nfs; }

check_v3_rewritten_source() { mount_nfs 3 nfs; never_torn nfs; }
check_v4_rewritten_source() { mount_nfs 4.2 nfs; never_torn nfs; }

# NFS 4 shows system.nfs4_acl on every file, whether or not anyone has set an ACL.
v4_source() {
	mount_nfs 4.2 nfs
	make_tree nfs.server/src
}

check_v4_source_settles() { v4_source; settles nfs/src copy; }

check_v4_source_verifies_strictly() {
	v4_source
	exits 0 ringsync sync nfs/src copy
	exits 0 ringsync verify --strict nfs/src copy
}

check_v4_source_rsync_xattrs() { v4_source; exits 0 ringsync rsync -aX nfs/src/ copy/; }
check_v4_source_rsync_acls() { v4_source; exits 0 ringsync rsync -aA nfs/src/ copy/; }
check_v4_source_rsync_both() { v4_source; exits 0 ringsync rsync -aAX nfs/src/ copy/; }

check_v4_destination_settles() {
	mount_nfs 4.2 nfs
	make_tree src
	settles src nfs/copy
	exits 0 ringsync verify --strict src nfs/copy
}

# acl_does_not_widen VERSION COMMAND... copies a file whose mode shows the ACL's mask, not the group's rights.
acl_does_not_widen() {
	local member=(setpriv --reuid 1000 --regid 50 --clear-groups)
	mount_nfs "$1" nfs
	mkdir nfs.server/src
	echo public >nfs.server/src/public
	install -m 600 -g 50 nfs.server/src/public nfs.server/src/secret
	setfacl -m u:5:rw nfs.server/src/secret
	exits 1 "${member[@]}" cat nfs.server/src/secret
	"${@:2}" nfs/src/ copy/ || true # it may report the ACL that it could not keep
	cmp nfs/src/secret copy/secret
	exits 0 "${member[@]}" cat copy/public
	! "${member[@]}" cat copy/secret || fail "the group can read the copy, of mode $(stat -c %a copy/secret)"
}

check_v3_acl_does_not_widen() { acl_does_not_widen 3 ringsync sync; }
check_v4_acl_does_not_widen() { acl_does_not_widen 4.2 ringsync sync; }

check_v3_root_squash_settles() { mount_nfs 3 nfs root_squash; make_tree src; settles src nfs/copy; }
check_v4_root_squash_settles() { mount_nfs 4.2 nfs root_squash; make_tree src; settles src nfs/copy; }

# The top of the export belongs to root, so a squashed root can set neither its mode nor its time.
check_root_squash_top_settles() { mount_nfs 4.2 nfs root_squash; make_tree src; settles src nfs; }

check_v3_fsync_unchanged() { mount_nfs 3 nfs; flushes_unchanged_files nfs; }
check_v4_fsync_unchanged() { mount_nfs 4.2 nfs; flushes_unchanged_files nfs; }

# A directory's lock does not reach the server, so two clients can sync into one
# destination at once. Neither may then harm the other's files.
check_two_clients() {
	mount_nfs 4.2 first
	mount_nfs_again 4.1 first second
	mkdir slow quick
	head -c 6M /dev/urandom >slow/large
	echo small >quick/small
	ringsync sync --bwlimit 1M slow first/copy &
	copier=$!
	until compgen -G 'first.server/copy/.ringsync-*.tmp' >/dev/null; do
		kill -0 $copier
		sleep 0.05
	done
	code=0
	ringsync sync quick second/copy || code=$?
	wait $copier
	cmp slow/large first.server/copy/large
	[ $code = 2 ] || cmp quick/small first.server/copy/small
}
