package e2e

import (
	"os"
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

// These tools run unmodified. They find ringsync under the name rsync, and it may hand nothing over.

// newClientBox has a source with an ACL and an extended attribute.
func newClientBox(t *testing.T, tools ...string) *box {
	testenv.NeedTools(t, append(tools, "setfacl")...)
	b := parallelBox(t)
	b.sh("mkdir home; " + clientTree + "; rm s/b/pipe; chmod 755 s/locked; setfacl -m u:12345:r s/a/f3; touch -d @1000000000 s/b")
	b.setXattr("s/a/f4", "user.note", "kept")
	b.env = append(b.env, "HOME="+b.path("home"), "XDG_DATA_HOME="+b.path("home/.local/share"), "LC_ALL=C.UTF-8", "USER=nobody")
	b.env = append(b.env, "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+b.path("no-bus"), "DBUS_SESSION_BUS_ADDRESS=unix:path="+b.path("no-bus"))
	return b
}

func (b *box) expectCopyButForDirTimes(src, dst string) {
	b.Helper()
	b.sh("ringsync diff -c " + src + " " + dst + " | grep -v '^metadata .*/: mtime$'").has(`\Afound .* unchanged=\d\d$`)
}

func TestBackInTime(t *testing.T) {
	b := newClientBox(t, "backintime")
	b.sh(`mkdir -p store/backintime/host/user/1; printf '%s\n' config.version=6 profiles.version=1 > config
		printf 'profile1.snapshots.%s\n' "path=$PWD/store" path.host=host path.user=user path.profile=1 include.size=1 include.1.type=0 \
			"include.1.value=$PWD/s" exclude.size=0 preserve_acl=true preserve_xattr=true notify.enabled=false continue_on_errors=false \
			min_free_space.enabled=false min_free_inodes.enabled=false >> config`)
	b.sh("mkdir bin; ln -s /bin/true bin/udevadm") // which it asks about the machine's disks
	const run, store = asRsync + `backintime --config "$PWD/config" `, "store/backintime/host/user/1/"
	snapshots := func(want int) { b.Helper(); b.sh("ls "+store).count(`^\d{8}-\d{6}-\d+$`, want) }

	b.sh(run + "backup")
	b.expectCopy("s", store+"last_snapshot/backup"+b.path("s"))
	b.sh("sleep 1; " + run + "backup") // which names a snapshot by the second
	snapshots(1)

	b.sh("cp -a s before; rm -r s/a; " + run + `restore "$PWD/s" "" 0`)
	b.expectCopyButForDirTimes("before", "s")

	b.attempt("echo secret > s/unreadable; chmod 0 s/unreadable; " + run + "backup")
	b.sh(run + "last-snapshot; cat home/.local/share/backintime/takesnapshot_.log").has(`^\[E\] Error: .*unreadable.*Permission denied \(13\)`)
	snapshots(1)
}

func TestAnsibleSynchronize(t *testing.T) {
	b := newClientBox(t, "ansible-playbook")
	testenv.Check(t, os.WriteFile(b.path("play.yml"), []byte(`
- hosts: localhost
  connection: local
  gather_facts: false
  module_defaults:
    ansible.posix.synchronize: {delete: true, rsync_opts: [--acls, --xattrs]}
  tasks:
    - {ansible.posix.synchronize: {src: s/, dest: d/}, register: first, failed_when: first.rc != 0 or not first.changed}
    - {ansible.posix.synchronize: {src: s/, dest: d/}, register: again, failed_when: again.rc != 0 or again.changed}
    - {ansible.posix.synchronize: {src: d/, dest: restored/}}
    - {ansible.posix.synchronize: {src: bad/, dest: other/}, register: bad, failed_when: "bad.rc != 23 or 'Permission denied (13)' not in bad.msg"}
`), 0o644))
	b.sh("mkdir bad; echo x > bad/f; chmod 0 bad/f")
	b.sh(asRsync+`export ANSIBLE_REMOTE_TMP=$PWD/home/tmp ANSIBLE_PIPELINING=1; ansible-playbook -v -i localhost, -e ansible_python_interpreter=/usr/bin/python3 play.yml </dev/null`).
		has(`"cmd": "`+b.path("bin/rsync")+" ", "ok=4 .*failed=0")
	b.expectCopy("s", "d")
	b.expectCopy("s", "restored")
}

func TestLsyncd(t *testing.T) {
	b := newClientBox(t, "lsyncd")
	start := func(src, dst string) *running {
		b.sh(asRsync + `mkdir -p ` + dst + `; echo "settings{nodaemon = true}
			sync{default.rsync, source = '$PWD/` + src + `', target = '$PWD/` + dst + `', delay = 0,
				rsync = {binary = '$PWD/bin/rsync', archive = true, acls = true, xattrs = true}}" > ` + dst + ".lua")
		return b.start("lsyncd -log all " + dst + ".lua")
	}
	stop := func(run *running) output {
		await(t, "rsync to end", func() bool { return len(run.processes()) == 1 })
		testenv.Check(b, run.Process.Signal(syscall.SIGTERM))
		return run.exits(143)
	}
	areAlike := func(src, dst string) func() bool {
		return func() bool { code, _ := b.attempt("diff -r --no-dereference " + src + " " + dst); return code == 0 }
	}

	run := start("s", "d")
	await(t, "the first copy", areAlike("s", "d"))
	b.sh("echo new > 's/a/new [1]'; rm -r s/b; mv s/f1 s/a/deep/moved")
	await(t, "the changes", areAlike("s", "d"))
	stop(run).lacks("rsync error")

	b.untouched("d/a", func() {
		b.sh("echo x > s/late")
		run = start("s", "d")
		await(t, "the second start", areAlike("s", "d"))
		stop(run)
	})
	run = start("d", "restored")
	await(t, "the restore", areAlike("d", "restored"))
	stop(run)
	b.expectCopyButForDirTimes("s", "restored")

	b.sh("echo x > s/unreadable; chmod 0 s/unreadable; : > log")
	run = b.start("lsyncd -log all d.lua > log 2>&1")
	await(t, "rsync to end", func() bool { code, _ := b.attempt("grep -q 'rsync error' log"); return code == 0 })
	stop(run)
	b.sh("cat log").has(`unreadable.*Permission denied \(13\)`, `rsync error: .*\(code 23\)`)
}
