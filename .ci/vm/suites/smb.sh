# SMB 3, served by Samba, as source and as destination.

check_round_trip() { mount_smb smb; round_trip smb; }
check_update() { mount_smb smb; update_and_delete smb; }
check_doctor() { mount_smb smb; doctor_knows smb; }
