package owners

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"ringsync/internal/model/text"
	"ringsync/internal/remote/protocol"
)

// longestLookup is how long a directory service may take to answer.
const longestLookup = 30 * time.Second

// askSystem looks for a name or a number wherever the C library would, as in LDAP. The account has no
// name if there is none, or if this machine has no getent. The error is for a service that does not answer.
func askSystem(isGroup bool, nameOrNumber string) (protocol.Owner, error) {
	database := "passwd"
	if isGroup {
		database = "group"
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestLookup)
	defer cancel()
	getent := exec.CommandContext(ctx, "getent", database, nameOrNumber)
	getent.WaitDelay = time.Second
	line, err := getent.Output()
	if ctx.Err() != nil {
		return protocol.Owner{}, fmt.Errorf("getent %s %s did not answer; --numeric-ids does without it", database, text.Quote(nameOrNumber))
	}
	if fields := strings.SplitN(string(line), ":", 4); err == nil && len(fields) == 4 {
		if id, err := strconv.ParseUint(fields[2], 10, 32); err == nil {
			return protocol.Owner{IsGroup: isGroup, ID: uint32(id), Name: fields[0]}, nil
		}
	}
	return protocol.Owner{}, nil
}

// askByName is askSystem for a name that may be a peer's, which getent must not take for an option or a number.
func askByName(isGroup bool, name string) (protocol.Owner, error) {
	if strings.HasPrefix(name, "-") || strings.Trim(name, "0123456789+- \t\n\v\f\r") == "" {
		return protocol.Owner{}, nil
	}
	return askSystem(isGroup, name)
}
