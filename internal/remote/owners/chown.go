package owners

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/sys/fsx"
)

// Split reads USER, USER:GROUP or :GROUP.
func Split(given string) (owner, group string, err error) {
	owner, group, hasColon := strings.Cut(given, ":")
	if given == "" || hasColon && group == "" || strings.Contains(group, ":") {
		return "", "", fmt.Errorf("--chown %s: expected USER, USER:GROUP or :GROUP", text.Quote(given))
	}
	return owner, group, nil
}

// Resolve puts the value of --chown into this machine's numbers. It refuses what this process may not give a file.
func Resolve(given string, into *plan.Override) error {
	owner, group, err := Split(given)
	if err != nil {
		return err
	}
	var ownerErr, groupErr error
	into.Owner, ownerErr = lookUp(owner, false)
	into.Group, groupErr = lookUp(group, true)
	switch self := fsx.CurrentUser(); {
	case ownerErr != nil:
		err = ownerErr
	case groupErr != nil:
		err = groupErr
	case into.Owner != nil && *into.Owner != self.UID && !self.MayChown:
		err = errors.New("only root may give files to another user")
	case into.Group != nil && !self.MayUseGroup(*into.Group):
		err = errors.New("only root may give files to a group that it is not in")
	default:
		return nil
	}
	return fmt.Errorf("--chown %s: %w", text.Quote(given), err)
}

// lookUp returns nil for an empty name. As in chown, a name comes before a number.
func lookUp(name string, isGroup bool) (*uint32, error) {
	if name == "" {
		return nil, nil
	}
	for _, account := range accounts() {
		if account.Name == name && account.IsGroup == isGroup {
			return &account.ID, nil
		}
	}
	if id, err := strconv.ParseUint(name, 10, 32); err == nil && protocol.IsID(uint32(id)) {
		return new(uint32(id)), nil
	}
	if account, err := askByName(isGroup, name); err != nil {
		return nil, err
	} else if account.Name != "" {
		return &account.ID, nil
	}
	kind := "user"
	if isGroup {
		kind = "group"
	}
	return nil, fmt.Errorf("the destination's machine has no %s %s; a number works too", kind, text.Quote(name))
}
