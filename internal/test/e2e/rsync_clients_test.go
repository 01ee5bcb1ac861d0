package e2e

import (
	"fmt"
	"net"
	"os"
	"testing"

	"ringsync/internal/test/testenv"
)

// clientTree has read-only directories, which jobs that share one must take turns to open up.
const clientTree = `for d in s s/a s/a/deep s/b 's/with space' s/locked; do
		mkdir "$d"
		for n in 1 2 3 4 5 6 7 8; do echo "$d $n" > "$d/f$n"; done
	done
	mkdir s/empty; ln -s a/f1 s/link; mkfifo s/b/pipe; chmod 600 s/a/f2; chmod 555 s/locked
	find s -exec touch -h -d @1000000000 {} +`

func TestRsnapshotRotates(t *testing.T) {
	testenv.NeedTools(t, "rsnapshot")
	for _, linkDest := range []int{0, 1} {
		t.Run(fmt.Sprint("link_dest=", linkDest), func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.sh(clientTree + fmt.Sprintf(`; mkdir snaps; ln -s s through; echo junk > s/a/x.tmp
				printf '%%s\t%%s\n' config_version 1.2 snapshot_root "$PWD/snaps/" cmd_rsync "$(command -v ringsync-rsync)" cmd_cp /bin/cp cmd_rm /bin/rm \
					retain 'hourly	4' link_dest %d one_fs 1 exclude '*.tmp' verbose 2 backup "$PWD/through/	here/" > conf`, linkDest))
			snap := func(age int) string { return fmt.Sprintf("snaps/hourly.%d/here%s/through", age, b.dir) }

			var history []treeState
			for _, edit := range []string{"true", "echo longer than before > s/f1; rm -r s/b; echo new > s/a/new", "chmod 640 s/a/f3; rm s/link; mkdir s/link", "true"} {
				b.sh(edit + "; rm s/a/x.tmp; touch -d @1000000000 s s/a")
				history = append(history, b.treeState("s").copyable())
				b.sh("echo junk > s/a/x.tmp; touch -d @1000000000 s/a; rsnapshot -c conf hourly").lacks(`.`)
				for i, want := range history { // no later run alters an earlier snapshot
					b.expectEqual(b.treeState(snap(len(history)-1-i)).copyable(), want)
				}
			}
			b.sh("stat -c '%h %n' "+snap(0)+"/a/f1 "+snap(0)+"/f1 "+snap(0)+"/a/f3").has(`^4 .*/a/f1$`, `^3 .*through/f1$`, `^2 .*/f3$`)
		})
	}
}

const fpsync = `fpsync -T "$(command -v ringsync-rsync)" -t "$PWD/tmp" -d "$PWD/shared" `

// expectQuietJobs looks where fpsync keeps each job's standard error.
func (b *box) expectQuietJobs(least int) {
	b.Helper()
	b.sh(fmt.Sprintf(`test $(find shared -name '*.stderr' | wc -l) -ge %d; find shared -name '*.stderr' -exec cat {} +`, least)).lacks(`.`)
}

func TestFpsyncByFiles(t *testing.T) {
	testenv.NeedTools(t, "fpsync")
	t.Parallel()
	b := newBox(t)
	b.sh(clientTree + "; mkdir d; " + fpsync + `-n 4 -f 5 "$PWD/s/" "$PWD/d/"`)
	b.expectQuietJobs(10)
	b.expectCopy("s", "d")
}

func TestFpsyncByDirectoriesDeletes(t *testing.T) {
	testenv.NeedTools(t, "fpsync")
	t.Parallel()
	b := newBox(t)
	b.sh(clientTree + "; mkdir -p d/gone/deep d/a; echo old | tee d/extra d/a/extra d/a/f1 d/gone/deep/f; " + fpsync + `-E -n 4 -f 1 "$PWD/s/" "$PWD/d/"`)
	b.expectQuietJobs(6)
	b.expectCopy("s", "d")
}

func TestFpsyncSpreadsOverSSHWorkers(t *testing.T) {
	testenv.NeedTools(t, "fpsync", "ssh", "ssh-keygen", "sshd", "unshare")
	t.Parallel()
	b := newBox(t).asRoot()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	testenv.Check(t, listener.Close())

	// Each worker has a key of its own, by which the server's log tells them apart.
	b.sh(clientTree + `; mkdir d bin; for key in host one two; do ssh-keygen -q -t ed25519 -N '' -f $key; done; cat one.pub two.pub > authorized
		printf '%s\n' "ListenAddress ` + address + `" "HostKey $PWD/host" "AuthorizedKeysFile $PWD/authorized" 'StrictModes no' \
			'PasswordAuthentication no' 'PermitUserRC no' 'PidFile none' "SetEnv GORACE=atexit_sleep_ms=0 XDG_STATE_HOME=$XDG_STATE_HOME" > sshd_config
		echo "worker $(cat host.pub)" > known_hosts
		printf '%s\n' 'HostName 127.0.0.1' 'Port ` + port + `' 'HostKeyAlias worker' "UserKnownHostsFile $PWD/known_hosts" 'BatchMode yes' 'KexAlgorithms curve25519-sha256' 'IdentitiesOnly yes' \
			'Host one' "IdentityFile $PWD/one" 'Host two' "IdentityFile $PWD/two" > ssh_config
		printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$(command -v ssh)" "$PWD/ssh_config" > bin/ssh; chmod +x bin/ssh`)
	// sshd needs /run/sshd, and gets a /run of its own for it.
	server := b.start(`unshare -m sh -c 'mount -t tmpfs none /run; mkdir /run/sshd; exec "$(command -v sshd)" -D -f sshd_config -E "$PWD/sshd.log"'`)
	defer func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() }()
	await(t, "sshd to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})

	b.sh(`PATH=$PWD/bin:$PATH ` + fpsync + `-n 2 -f 12 -w one -w two "$PWD/s/" "$PWD/d/"`)
	b.expectQuietJobs(4)
	b.expectCopy("s", "d")
	// fpsync's own checks log in to the first worker five times, and to the other three. The rest are jobs.
	b.sh(`logins() { grep -cF "$(ssh-keygen -lf $1 | cut -d' ' -f2)" sshd.log; }; test $(logins one) -gt 5 -a $(logins two) -gt 3`)
}
