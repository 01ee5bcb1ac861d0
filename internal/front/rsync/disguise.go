package rsync

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"ringsync/internal/model/chmod"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/owners"
	"ringsync/internal/sys/fsx"
)

// This file is the flags that give the copies other modes and owners.

func (c *command) disguiseFlags() []flag {
	ch := &c.choosing
	return []flag{
		under("Modes and owners:", flag{names: "chmod", value: "LIST", usage: "take the sources to have other modes, such as D755,Fgo-w", set: ch.addModes}),
		{names: "chown", value: "USER:GROUP", usage: "give the copies to USER, GROUP or both", set: c.setOwners},
		{names: "usermap", value: "FROM:TO,...", usage: "replace owners; FROM may be a pattern or a range", set: func(v string) error {
			return ch.users.set("--usermap", v, &c.owner)
		}},
		{names: "groupmap", value: "FROM:TO,...", usage: "replace groups", set: func(v string) error {
			return ch.groups.set("--groupmap", v, &c.group)
		}},
		negatable("super", "try what only root may do, and fail if that is refused", func(on bool) {
			if ch.privilege = plan.Renounced; on {
				ch.privilege = plan.Attempted
			}
		}),
	}
}

func (ch *choosing) addModes(list string) error {
	changes, err := chmod.ParseWithCopies(list, fsx.Umask())
	ch.disguise.Modes = append(ch.disguise.Modes, changes...)
	return err
}

func (c *command) setOwners(given string) error {
	var userErr, groupErr error
	user, group, _ := strings.Cut(given, ":")
	if user != "" {
		userErr = c.choosing.users.set("--chown", "*:"+user, &c.owner)
	}
	if group != "" {
		groupErr = c.choosing.groups.set("--chown", "*:"+group, &c.group)
	}
	return cmp.Or(userErr, groupErr)
}

// idMap is a map of users or of groups, as it was written.
type idMap struct{ flag, pairs string }

// set also turns on the keeping of what is mapped.
func (m *idMap) set(flag, pairs string, keep *bool) error {
	if m.flag != "" {
		return fmt.Errorf("it conflicts with the %s before it", m.flag)
	}
	m.flag, m.pairs, *keep = flag, pairs, true
	return nil
}

func (m *idMap) resolve(isGroup, numeric bool) (plan.IDMap, error) {
	if m.flag == "" {
		return nil, nil
	}
	ids, err := owners.ParseMap(m.pairs, isGroup, numeric)
	switch {
	case errors.Is(err, owners.ErrUnknown): // rsync asks the C library, which may know it
		return nil, refusal{fmt.Errorf("%s: %w", m.flag, err), exitUnsupported}
	case err != nil:
		return nil, badFlag(m.flag, err)
	}
	return ids, nil
}
