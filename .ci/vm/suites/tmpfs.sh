# tmpfs, which refuses user.* attributes before Linux 6.6.

check_user_attributes_settle() {
	mkdir memory
	mount -t tmpfs tmpfs memory
	make_tree src
	setfattr -n user.note -v text src/1 src/sub
	settles src memory/copy
}
