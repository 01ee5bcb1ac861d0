package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestVerifyRefusesToCompareATreeWithItself(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/sub; echo a > s/f; echo b > s/sub/g; ln -s s backup; ln -s s/f link")
	b.exits(2, "ringsync verify s backup").has("are the same directory")
	b.exits(2, "ringsync verify s/f link").has("are the same file")
	b.exits(2, "ringsync verify s/f backup").has("are the same file")

	b.sh("$SYNC --exclude /copy s s/copy")
	b.exits(2, "ringsync verify s s/copy").has("is inside source s; pass --exclude /copy")
	b.sh("ringsync verify --exclude /copy s s/copy; ringsync verify -L --exclude /copy s s/copy; rm -r s/copy").lacks("warning")

	b.sh("$SYNC s d; rm -r s/f s/sub; ln -s ../d/f s/f; ln -s ../d/sub s/sub")
	b.exits(1, "ringsync verify -L s d").count("leads into the destination", 2).has("^verified 0 files")

	b.exits(1, "cp -al d linked; ringsync verify d linked").has("2 of the files in linked are hard links")
}

func TestVerifySeesTheSourceThroughBindMounts(t *testing.T) {
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/sub; echo a > s/f; echo b > s/sub/g; echo c > s/copied; $SYNC s d")
	testenv.Mount(t, b.path("same"), "--bind", b.path("s"))
	b.exits(2, "ringsync verify s same").has("are the same directory")

	testenv.Mount(t, b.path("d/sub"), "--bind", b.path("s/sub"))
	b.exits(1, "mount --bind s/f d/f; trap 'umount d/f' EXIT; ringsync verify s d").count("the source itself", 2).has("^verified 1 files")
}

func TestVerifySaysWhatItHasNotChecked(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s empty; echo a > s/f; $SYNC --manifest m s d")
	b.exits(1, "ringsync verify -q empty d").has("source empty is empty")
	b.exits(1, "ringsync verify --exclude f --manifest m d").has("no file in .* is selected")
	b.exits(1, `touch d/new; printf 'f\nnew\nnever\n' | ringsync verify --files-from - --manifest m d`).has("d/new: .*the manifest lacks it", "^missing never: ").lacks("warning")
	b.sh(`echo . | ringsync verify --files-from - --manifest m d`).has("warning: the manifest lacks 1 of the files")
	b.exits(1, "ringsync verify --manifest /dev/null empty").has("the manifest names no file")
	b.exits(1, "sed 's/$/ /' m | ringsync verify --manifest - d").has("^missing f .*the space at the end")
	b.sh("ringsync verify s d").lacks("warning")
}

func TestStrictVerifyAcceptsWhatDeletionLeaves(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir -p s d/old/deep/er d/old/empty d/dir/sub.o; touch s/f d/f d/old/x.c d/old/deep/er/x.o d/dir/sub.o/x.c
		$SYNC --delete --exclude '*.o' s d; test -f d/old/deep/er/x.o; ringsync verify --strict --exclude '*.o' s d`)
	b.exits(1, "touch d/old/deep/x.c; mkdir d/dir/empty; ringsync verify --strict --exclude '*.o' s d").has("^extra old$", "^extra dir$")
}

func TestStrictVerifyAndMountsInTheCopy(t *testing.T) {
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/disk other; touch s/f other/x.o; $SYNC s d; touch -r s/disk other")
	testenv.Mount(t, b.path("d/disk"), "--bind", b.path("other"))
	b.exits(1, "ringsync verify --strict s d").has("^extra disk/x.o$")
	b.sh("ringsync verify --strict -x s d")
	b.exits(1, "rmdir s/disk; ringsync verify --strict -x --exclude '*.o' s d").has("^extra disk$")
}

func TestVerifyAndScanOnBtrfs(t *testing.T) {
	testenv.NeedTools(t, "btrfs")
	b := newBox(t).asRoot()
	b.attach("s", testenv.NewDisk(t, "btrfs").Dir)
	b.sh("btrfs subvolume create s/vol; touch s/f s/vol/g; $SYNC -q -x s d")
	b.sh("ringsync verify -x --strict s d; ringsync scan -x s").count("warning: s/vol is a subvolume", 2)
	b.sh("ringsync verify -qx s d; ringsync scan s").lacks("warning")

	b.sh("$SYNC --manifest m s d2; mkdir s/lost+found; touch s/lost+found/#12; ringsync verify --strict --manifest m s")
}
