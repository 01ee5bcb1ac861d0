# The kernel's NTFS driver, as source and as destination. Debian's 6.1 lacks it.

check_round_trip() { mount_image ntfs3 ntfs; round_trip ntfs; }
check_update() { mount_image ntfs3 ntfs; update_and_delete ntfs; }
