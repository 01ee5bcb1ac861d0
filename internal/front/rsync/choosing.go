package rsync

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"ringsync/internal/model/chmod"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/owners"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// choosingFlags are about which entries are copied, symlinks, owners and modes.
func (c *command) choosingFlags() []flag {
	policy, chosen := &c.req.Policy, &c.req.Select.Rsync
	return []flag{
		under("Leaving out:", toggle("m prune-empty-dirs", "leave out directories with no file below them", &chosen.PruneEmptyDirs)),
		on("C cvs-exclude", "leave out what CVS would ignore", &c.cvsExclude),

		under("Access times:", toggle("U atimes", "keep those of all but directories", &policy.Atimes)),
		negatable("open-noatime", "leave those of the sources alone, as is always done", func(bool) {}),

		under("Modes and owners:", flag{names: "chmod", value: "LIST", usage: "take the sources to have other modes, such as D755,Fgo-w", set: c.addModes}),
		{names: "chown", value: "USER:GROUP", usage: "give the copies to USER, GROUP or both", set: c.setOwners},
		{names: "usermap", value: "FROM:TO,...", usage: "replace owners; FROM may be a pattern or a range", set: func(v string) error {
			return setMap(&chosen.Users, "--usermap", v, &c.owner)
		}},
		{names: "groupmap", value: "FROM:TO,...", usage: "replace groups", set: func(v string) error {
			return setMap(&chosen.Groups, "--groupmap", v, &c.group)
		}},
		negatable("super", "try what only root may do, and fail if that is refused", func(on bool) {
			if policy.Privilege = plan.Renounced; on {
				policy.Privilege = plan.Attempted
			}
		}),

		under("Symlinks:", on("safe-links", "pass over symlinks that lead out of the tree", &policy.SkipUnsafeLinks)),
		on("copy-unsafe-links", "copy what those point to", &chosen.FollowUnsafe),
		on("k copy-dirlinks", "copy the directories that symlinks point to", &chosen.FollowDirs),
		on("K keep-dirlinks", "write through a symlink in DEST that leads to a directory in DEST", &policy.KeepDirLinks),
		negatable("implied-dirs i-d", "with -R, copy the directories above each source too (the default)", func(on bool) { policy.OmitImpliedDirs = !on }),
	}
}

func (c *command) addModes(list string) error {
	changes, err := chmod.ParseWithCopies(list, fsx.Umask())
	c.req.Policy.Disguise.Modes = append(c.req.Policy.Disguise.Modes, changes...)
	return err
}

func (c *command) setOwners(given string) error {
	var userErr, groupErr error
	user, group, _ := strings.Cut(given, ":")
	if user != "" {
		userErr = setMap(&c.req.Select.Rsync.Users, "--chown", "*:"+user, &c.owner)
	}
	if group != "" {
		groupErr = setMap(&c.req.Select.Rsync.Groups, "--chown", "*:"+group, &c.group)
	}
	return cmp.Or(userErr, groupErr)
}

// setMap also turns on the keeping of what is mapped.
func setMap(m *request.IDMap, flag, pairs string, keep *bool) error {
	if m.Flag != "" {
		return fmt.Errorf("it conflicts with the %s before it", m.Flag)
	}
	m.Flag, m.Pairs, *keep = flag, pairs, true
	return nil
}

// resolveOwners leaves to the destination's machine the names that only that can know.
func (c *command) resolveOwners() error {
	switch err := owners.ResolveMaps(&c.req); {
	case errors.Is(err, owners.ErrUnknown) && !c.req.Dest().IsFar(): // rsync asks the C library, which may know it
		return refusal{err, exitUnsupported}
	case err != nil && !errors.Is(err, owners.ErrUnknown):
		return refusal{err, exitUsage}
	}
	return nil
}
