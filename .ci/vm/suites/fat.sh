# vfat and the kernel's own exFAT, as source and as destination.

check_vfat_round_trip() { mount_image vfat card; round_trip card; }
check_exfat_round_trip() { mount_image exfat card; round_trip card; }
check_vfat_update() { mount_image vfat card; update_and_delete card; }
check_exfat_update() { mount_image exfat card; update_and_delete card; }
check_vfat_doctor() { mount_image vfat card; doctor_knows card; }
