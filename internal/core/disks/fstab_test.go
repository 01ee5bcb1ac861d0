package disks

import (
	"maps"
	"slices"
	"testing"

	"ringsync/internal/sys/fsx"
)

func TestFstab(t *testing.T) {
	const table = "\ufeff# /dev/sdz /old ext4 defaults\r\n\r\n" + `UUID=1 / ext4 errors=remount-ro 0 1
UUID=2	/home/	xfs
UUID=3 none swap sw 0 0
/swapfile /swap swap sw
proc /proc proc defaults
tmpfs /var/tmp tmpfs defaults
nas:/x /mnt/my\040nas nfs nofail 0 0` + "\r\n" + `/dev/sr0 /media/cdrom udf,iso9660 user,noauto 0 0
/home/www /srv/www none bind
nonsense`
	own := map[string]claim{"/home": promised, "/var/tmp": optional, "/mnt/my nas": promised, "/media/cdrom": optional, "/srv/www": optional}
	hosts := map[string]claim{"/mnt/my nas": optional, "/media/cdrom": optional, "/srv/www": optional}
	for name, c := range map[string]struct {
		root fsx.Mount
		want map[string]claim
	}{
		"its own machine":            {fsx.Mount{Root: "/", Type: "ext4"}, own},
		"a container":                {fsx.Mount{Root: "/", Type: "overlay"}, hosts},
		"a container in a directory": {fsx.Mount{Root: "/var/lib/machines/a", Type: "ext4"}, hosts},
		"a chroot":                   {fsx.Mount{}, hosts},
	} {
		if got := parseFstab(table, c.root); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestWhichMountsAreDisks(t *testing.T) {
	mounts := fsx.Mounts{
		{Device: "8:1", Root: "/", Point: "/", Type: "ext4"},
		{Device: "0:5", Root: "/", Point: "/proc", Type: "proc"},
		{Device: "0:6", Root: "/", Point: "/run/user/1000", Type: "tmpfs"},
		{Device: "8:2", Root: "/", Point: "/run/media/ann/CARD", Type: "exfat"},
		{Device: "8:1", Root: "/srv", Point: "/srv", Type: "ext4"},
		{Device: "8:1", Root: "/tmp/private-1/tmp", Point: "/tmp", Type: "ext4"},
		{Device: "8:1", Root: "/data/photos", Point: "/home/photos", Type: "ext4"},
		{Device: "0:7", Root: "/", Point: "/var/lib/docker/1/merged", Type: "overlay"},
	}
	for tree, want := range map[string][]string{
		"/": {"/run/media/ann/CARD", "/home/photos"}, "/run/media/ann/CARD/DCIM": {"/run/media/ann/CARD"}, "/srv/www": nil,
	} {
		if got := disksOf(mounts, tree); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", tree, got, want)
		}
	}
}
