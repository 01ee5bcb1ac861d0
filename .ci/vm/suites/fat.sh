# vfat and the kernel's own exFAT, as source and as destination.

check_vfat_round_trip() { mount_image vfat card; round_trip card; }
check_exfat_round_trip() { mount_image exfat card; round_trip card; }
check_vfat_update() { mount_image vfat card; update_and_delete card; }
check_exfat_update() { mount_image exfat card; update_and_delete card; }
check_vfat_doctor() { mount_image vfat card; doctor_knows card; }

check_vfat_settles() { mount_image vfat card; make_tree src; settles src card/copy; }
check_exfat_settles() { mount_image exfat card; make_tree src; settles src card/copy; }

# The top directory has nowhere to store a time.
check_vfat_top_settles() { mount_image vfat card; make_tree src; chmod 750 src; settles src card; }
check_exfat_top_settles() { mount_image exfat card; make_tree src; chmod 750 src; settles src card; }

follows_change_of_case() {
	mount_image "$1" card
	mkdir -p src/CLIPS
	echo film >src/CLIPS/A1.MOV
	exits 0 ringsync sync src card/copy
	mv src/CLIPS/A1.{MOV,mov}
	mv src/{CLIPS,Clips}
	exits 0 ringsync sync --delete src card/copy
	remount_image "$1" card
	out=$(cd card/copy && echo */*)
	has '^Clips/A1\.mov$'
	diff -r src card/copy
}

check_vfat_change_of_case() { follows_change_of_case vfat; }
check_exfat_change_of_case() { follows_change_of_case exfat; }
