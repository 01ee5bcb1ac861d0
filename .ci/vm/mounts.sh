# Filesystems for checks. Each function mounts a new, empty one at DIR. Servers run in
# the guest itself, on loopback, and keep the files of DIR in DIR.server. Clients trust their
# caches for long, so that what they show does not depend on how slowly the guest runs.

# mount_image TYPE DIR, for vfat, exfat and ntfs3
mount_image() {
	mkdir "$2"
	truncate -s 64M "$2.img"
	case $1 in
	ntfs3) mkntfs -q -F -f "$2.img" ;;
	*) "mkfs.$1" "$2.img" ;;
	esac >/dev/null 2>&1
	mount -t "$1" -o loop "$2.img" "$2"
}

# remount_image TYPE DIR makes the driver forget all that is not on the disk.
remount_image() {
	umount "$2"
	mount -t "$1" -o loop "$2.img" "$2"
}

start_nfs_server() {
	[ ! -e /proc/fs/nfsd/threads ] || return 0
	mkdir -p /var/lib/nfs/{sm,sm.bak,v4recovery} /run/rpcbind
	touch /var/lib/nfs/{etab,rmtab} /etc/exports
	modprobe -a nfsd nfsv3 nfsv4
	mount -t nfsd nfsd /proc/fs/nfsd
	rpcbind
	rpc.statd --no-notify
	rpc.mountd
	rpc.nfsd --grace-time 10 --lease-time 10 4
	echo Y >/proc/fs/nfsd/v4_end_grace # a new server has no earlier clients to wait for
}

# mount_nfs VERSION DIR [EXPORT_OPTION]
mount_nfs() {
	start_nfs_server
	mkdir -m 777 "$2.server"
	exportfs -o "rw,no_subtree_check,${3:-no_root_squash}" "127.0.0.1:$PWD/$2.server"
	mount_nfs_again "$1" "$2" "$2"
}

# mount_nfs_again VERSION DIR OTHER shows DIR's files at OTHER, with caches of its own.
# The server takes it for a second client only if VERSION is another than the first mount's.
mount_nfs_again() {
	mkdir "$3"
	mount -t nfs -o "vers=$1,noatime,nosharecache,actimeo=600" "127.0.0.1:$PWD/$2.server" "$3"
}

start_smb_server() {
	[ ! -e /run/samba/smbd.pid ] || return 0
	mkdir -p /run/samba /var/lib/samba/private /var/{log,cache}/samba
	cat >/etc/samba/smb.conf <<-END
		[global]
		interfaces = 127.0.0.1
		bind interfaces only = yes
		map to guest = Bad User
		guest account = root
		load printers = no
		[disk]
		path = /disk
		guest ok = yes
		read only = no
	END
	smbd --daemon
	until (: </dev/tcp/127.0.0.1/445) 2>/dev/null; do sleep 0.2; done
}

# mount_smb DIR
mount_smb() {
	start_smb_server
	mkdir "$1" "$1.server"
	mount -t cifs -o guest,vers=3.0,nosharesock,actimeo=600 "//127.0.0.1$PWD/$1.server" "$1"
}
