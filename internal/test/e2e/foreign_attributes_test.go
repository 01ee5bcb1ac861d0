package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestCompressionPropertyIsNotTheUsers(t *testing.T) {
	testenv.NeedTools(t, "btrfs")
	// New entries inherit the property, as the attribute btrfs.compression.
	withProperty := func(b *box, name string) *box {
		b.attach(name, testenv.NewDisk(b, "btrfs").Dir)
		b.asRoot().sh("btrfs property set " + name + "/ compression zstd")
		return b.asRoot()
	}
	forVariants(t, []string{"s", "d"}, func(b *box, side string) {
		b = withProperty(b, side)
		b.sh("mkdir -p s/sub; echo a > s/sub/f")
		b.setXattr("s/sub/f", "user.note", "1")
		b.sh("$SYNC s d").lacks("warning")
		b.untouched("d", func() { b.sh("$SYNC -v s d").has(idleSummary) })
		b.sh("ringsync verify --strict s d; ringsync rsync -aXi s/ d").has(`\Averified .*\n\z`)
		b.sh("btrfs property get " + side + "/sub/f compression; getfattr -n user.note d/sub/f").has("compression=zstd")
	})
}

func TestSecondRunIsSilentWhereMetadataCannotBeKept(t *testing.T) {
	testenv.NeedTools(t, "setfacl")
	forVariants(t, []string{"exfat", "ramfs", "another user's files", "another user's directory"}, func(b *box, place string) {
		root := b.asRoot()
		switch place {
		case "exfat":
			b, _ = b.withExFAT()
		case "ramfs":
			testenv.Mount(b, b.path("d"), "-t", "ramfs", "ramfs")
			b = root
		case "another user's directory":
			root.sh("mkdir -m 777 d")
		}
		root.sh("mkdir -p s/sub; echo a | tee s/f s/sub/g; ln s/f s/hard; chmod 775 s s/sub; setfacl -m u:5:r s/f s/sub; touch -d @1600000001.5 s s/sub s/f")
		b.setXattr("s/f", "user.note", "1")
		b.setXattr("s/sub", "user.note", "1")
		b.sh("$SYNC s d").has("warning")
		for _, flags := range []string{"-v", "--delete -v", "-c -v"} {
			b.sh("$SYNC s d " + flags).has(idleSummary)
		}
	})
}

func TestCopyWithoutItsACLIsNoWider(t *testing.T) {
	testenv.NeedTools(t, "setfacl", "setpriv")
	// Each ACL shuts out user 5, who is in group 6.
	forVariants(t, []string{
		"chgrp 6 s/f s/dir; chmod 700 s/f s/dir; setfacl -m u:7:rwx s/f s/dir",
		"setfacl -m u:5:- s/f s/dir",
		"setfacl -m g:6:- s/f s/dir",
		"chgrp 6 s/f s/dir; chmod 750 s/f s/dir; setfacl -m u:5:- s/f s/dir",
	}, func(b *box, acl string) {
		b = b.asRoot()
		testenv.Mount(b, b.path("ram"), "-t", "ramfs", "ramfs")
		b.sh("mkdir -p s/dir; echo secret | tee s/f s/dir/f; echo public > s/open; " + acl)
		b.sh("$SYNC s ram/copy; $SYNC s ram/copy; $SYNC s d; mkdir none; $SYNC --delete --force-delete --backup-dir $PWD/ram/old none d")
		for _, tree := range []string{"s", "ram/copy", "ram/old"} {
			b.exits(1, "cd "+tree+"; setpriv --reuid 5 --regid 6 --clear-groups cat open f dir/f").has("public").lacks("secret")
		}
	})
}

func TestChangeOfCaseIsMirroredOntoExFAT(t *testing.T) {
	for name, c := range map[string]struct{ change, printed string }{
		"a file":            {"mv s/A1.MOV s/A1.mov", `^repair A1\.mov$`},
		"a nested file":     {"mv s/Dir/É s/Dir/é", `^repair Dir/é$`},
		"a directory":       {"mv s/Dir s/DIR", `^repair DIR/?$`},
		"both":              {"mv s/Dir/É s/Dir/é; mv s/Dir s/DIR", `^repair DIR/é$`},
		"a file and a byte": {"mv s/A1.MOV s/A1.mov; echo more >> s/A1.mov", `^copy A1\.mov$`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, _ := newBox(t).withExFAT()
			b.sh("mkdir -p s/Dir; echo a | tee s/A1.MOV s/Dir/É; $SYNC s d; " + c.change)
			b.untouched("d", func() { b.sh("$SYNC --delete -n s d").has(c.printed) })
			b.sh("$SYNC --delete -v s d").has(c.printed).lacks("^delete")
			b.expectEqual(b.treeState("d").contents(), b.treeState("s").contents())
			b.sh("$SYNC --delete -v s d").has(idleSummary)
		})
	}
}
