package e2e

import (
	"testing"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// Each side has accounts of its own. "as SIDE COMMAND" runs a command where they are the machine's.
const twoSetsOfAccounts = `
	accounts() { side=$1; shift; for a in root:0 "$@"; do
		echo "${a%:*}:x:${a#*:}:0::/:/bin/sh" >> $side.passwd; echo "${a%:*}:x:$((${a#*:} * 2)):" >> $side.group; done; }
	accounts near ann:1001 bob:1002 only-near:1003 admin:1004
	accounts far ann:1002 bob:1001 admin:0
	cat > as <<-END
		exec unshare -m sh -ec 'mount --bind $PWD/\$0.passwd /etc/passwd; mount --bind $PWD/\$0.group /etc/group; exec "\$@"' "\$@"
	END`

func TestSSHOwnersGoByName(t *testing.T) {
	testenv.NeedTools(t, "unshare", "setfacl")
	b := newBox(t).asRoot().withSSH(sshlab.Options{})
	b.sh(twoSetsOfAccounts)
	b.sh(`mkdir -p s/dir; cd s; touch ann only-near admin nameless; ln -s ann link
		chown 1001:2002 ann; chown 1003:2006 only-near; chown 1004:2008 admin; chown 7777:7777 nameless; chown -h 1002:2004 link
		setfacl -m u:1001:r,u:1002:rw,g:2002:x ann; setfacl -d -m u:1002:rx dir`)
	const sync, verify, asFar = "sh as near $SYNC ", "sh as near ringsync verify --strict ", ` --remote-path "sh $PWD/as far ringsync"`

	b.sh(sync + "s $FAR/d" + asFar)
	b.sh("cd d; stat -c '%n %u:%g' *").has("^ann 1002:2004$", "^link 1001:2002$", "^only-near 1003:2006$", "^admin 1004:2008$", "^nameless 7777:7777$", "^dir 0:0$")
	b.sh("getfacl -n d/ann d/dir").has("^user:1001:rw-\nuser:1002:r--$", "^group:2004:--x$", "^default:user:1001:r-x$")
	b.untouched("d", func() { b.sh(sync + "s $FAR/d" + asFar + "; " + verify + "s $FAR/d" + asFar) })
	b.exits(1, verify+"--numeric-ids s $FAR/d"+asFar).has("ann")
	b.sh(sync + "$FAR/d back" + asFar)
	b.expectCopy("s", "back")

	b.sh(sync + "--numeric-ids s $FAR/d" + asFar + "; " + sync + "--numeric-ids $FAR/d back" + asFar)
	b.expectCopy("s", "d")
	b.expectCopy("s", "back")
}

func TestPipeOwnersThatOnlyGetentKnowsGoByName(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh(`mkdir s near far; touch s/f; chown 61500:61500 s/f
		for side in near:61500 far:62500; do
			printf '#!/bin/sh\ncase $2 in ldap-ann|%s) echo ldap-ann:x:%s:;; *) exit 2;; esac\n' ${side#*:} ${side#*:} > ${side%:*}/getent
		done; chmod +x */getent`)
	const sync = throughAPipe + `PATH=$PWD/near:$PATH ringsync sync --remote-path "env PATH=$PWD/far $(command -v ringsync)" `
	b.sh(sync + "s here:$PWD/d; stat -c %u:%g d/f").has("^62500:62500$")
	b.sh(sync + "here:$PWD/d back; stat -c %u:%g back/f").has("^61500:61500$")
	b.sh(sync + "--chown ldap-ann s here:$PWD/e; stat -c %u e").has("^62500$")
}
