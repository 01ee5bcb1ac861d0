# NFS 3 and 4.2, as source and as destination.

check_v3_round_trip() { mount_nfs 3 nfs; round_trip nfs; }
check_v4_round_trip() { mount_nfs 4.2 nfs; round_trip nfs; }
check_v3_update() { mount_nfs 3 nfs; update_and_delete nfs; }
check_v4_update() { mount_nfs 4.2 nfs; update_and_delete nfs; }
check_v4_doctor() { mount_nfs 4.2 nfs; doctor_knows nfs; }
