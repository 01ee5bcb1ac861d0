package rsync

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

// Clients choose their flags by these numbers. They are those of the oldest rsync that has every flag taken here.
const (
	likeVersion  = "3.2.7"
	likeProtocol = 31
)

// capabilities is in rsync's words and order. Back In Time drops ACLs and xattrs unless it finds them here.
const capabilities = "64-bit files, 64-bit inums, 64-bit timestamps, 64-bit long ints, no socketpairs, symlinks, symtimes, " +
	"hardlinks, hardlink-specials, hardlink-symlinks, no IPv6, atimes, no batchfiles, inplace, append, ACLs, xattrs, " +
	"optional secluded-args, no iconv, prealloc, stop-at, no crtimes"

// versionText is for -V, and given twice, for -VV. ours is ringsync's own version.
func versionText(ours string, times int) string {
	if times > 1 {
		return versionJSON(ours)
	}
	unbroken := strings.NewReplacer(", ", ", ", " ", "_").Replace(capabilities) // clients read each from one line
	block := strings.NewReplacer("_", " ", "\n", "\n    ").Replace(wordwrap.WrapString(unbroken, 70))
	return fmt.Sprintf("rsync  version %s  protocol version %d\n%s\nCapabilities:\n    %s\n\n"+
		"This is not rsync. It is ringsync, which takes the command line of that version.", likeVersion, likeProtocol, ours, block)
}

func versionJSON(ours string) string {
	values := map[string]json.RawMessage{}
	for name := range strings.SplitSeq(capabilities, ", ") {
		value := "true"
		switch kind, rest, _ := strings.Cut(name, " "); kind {
		case "64-bit":
			name, value = strings.TrimSuffix(rest, "s")+" bits", "64"
		case "no":
			name, value = rest, "false"
		case "optional":
			name, value = rest, `"optional"`
		}
		values[strings.NewReplacer(" ", "_", "-", "_").Replace(name)] = json.RawMessage(value)
	}
	encoded, _ := json.MarshalIndent(struct { //nolint:errchkjson // every value is written above
		Program      string                     `json:"program"`
		Version      string                     `json:"version"`
		Protocol     string                     `json:"protocol"`
		Ringsync     string                     `json:"ringsync"`
		Capabilities map[string]json.RawMessage `json:"capabilities"`
	}{"rsync", likeVersion, fmt.Sprintf("%d.0", likeProtocol), strings.TrimPrefix(ours, "ringsync "), values}, "", "  ")
	return string(encoded)
}
