package disks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// readFstab returns the claims of /etc/fstab, by real paths.
func readFstab(mounts fsx.Mounts) map[string]claim {
	table, _ := os.ReadFile("/etc/fstab") // a machine need not have one
	claims := map[string]claim{}
	for point, c := range parseFstab(string(table), mounts.Holding("/")) {
		if mounts.Holding(point).Point == point { // to resolve it could wait for a server
			continue
		}
		if resolved, err := operand.Real(point); err == nil {
			claims[resolved] = max(claims[resolved], c)
		}
	}
	return claims
}

// parseFstab is given the mount at the root, which is zero in a chroot.
func parseFstab(table string, root fsx.Mount) map[string]claim {
	claims, isForeign := map[string]claim{}, false
	for line := range strings.Lines(strings.TrimPrefix(table, "\ufeff")) {
		fields := strings.Fields(line)
		if len(fields) < 3 || strings.HasPrefix(fields[0], "#") || !filepath.IsAbs(fields[1]) {
			continue
		}
		point, kind := filepath.Clean(fsx.UnescapeMountField(fields[1])), fields[2]
		options := strings.Split(append(fields, "defaults")[3], ",")
		switch {
		case point == "/":
			isWhole := root.Root == "/" || root.Type == "btrfs"
			isForeign = !isWhole || root.Type == "overlay" || kind != "auto" && kind != root.Type
		case !isDisk(point, kind):
		case kind == "tmpfs", slices.Contains(options, "noauto"), slices.Contains(options, "bind"), slices.Contains(options, "rbind"):
			claims[point] = max(claims[point], optional)
		default:
			claims[point] = promised
		}
	}
	if !isForeign {
		return claims
	}
	// It describes another root, as the host's does in a container. Every image has an empty /home, /srv and /tmp.
	for point := range claims {
		if claims[point] = optional; filepath.Dir(point) == "/" || filepath.Dir(point) == "/var" {
			delete(claims, point)
		}
	}
	return claims
}
