package fsx

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
)

// These names lie beside a file that an interrupted run has left unfinished. They
// are a stored format, in its first version: later releases must recognise them.
const (
	unfinishedPrefix = tempPrefix + "v1-"
	partialSuffix    = ".partial"
	tornSuffix       = ".torn"
	hashDigits       = 32
)

// PartialName is that of the file in which a large one's new content gathers.
func PartialName(name string) string { return unfinishedName(name, partialSuffix) }

// TornName is that of the note which says that a file is being updated in place.
func TornName(name string) string { return unfinishedName(name, tornSuffix) }

func unfinishedName(name, suffix string) string {
	return fmt.Sprintf("%s%x%s", unfinishedPrefix, xxh3.HashString128(name).Bytes(), suffix)
}

// IsUnfinishedName reports a PartialName or a TornName.
func IsUnfinishedName(name string) bool {
	rest, found := strings.CutPrefix(name, unfinishedPrefix)
	if !found || len(rest) < hashDigits {
		return false
	}
	hash, suffix := rest[:hashDigits], rest[hashDigits:]
	return strings.Trim(hash, "0123456789abcdef") == "" && (suffix == partialSuffix || suffix == tornSuffix)
}

// IsTornName tells the two kinds of unfinished name apart.
func IsTornName(name string) bool { return strings.HasSuffix(name, tornSuffix) }
