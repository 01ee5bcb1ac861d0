package manifest

import (
	"path/filepath"
	"strings"

	"ringsync/internal/content/digest"
)

// NamedHash returns the hash that a name such as card.md5, SHA256SUMS or manifest-sha512.txt promises.
// It may be one that ringsync does not have.
func NamedHash(path string) (named digest.Algorithm, ok bool) {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".txt")
	if IsBag(path) {
		_, name, _ = strings.Cut(name, "-")
	}
	word := name[strings.LastIndexByte(name, '.')+1:]
	word = strings.TrimSuffix(strings.TrimSuffix(word, "sums"), "sum")
	switch word {
	case "b3":
		return digest.BLAKE3, true
	case "b2", "blake2b", "sha3", "sha3-256", "sha3-512", "xxh32", "xxh64", "crc32":
		return digest.Algorithm(word), true
	}
	named, err := digest.Parse(word)
	return named, err == nil
}

// IsBag reports a name that RFC 8493 gives to the manifests of a BagIt bag.
func IsBag(path string) bool {
	name := strings.TrimPrefix(strings.ToLower(filepath.Base(path)), "tag")
	return strings.HasPrefix(name, "manifest-") && strings.HasSuffix(name, ".txt")
}

// IsMisnamed reports a manifest whose name promises another hash than it has.
func IsMisnamed(path string, has digest.Algorithm) bool {
	named, ok := NamedHash(path)
	return ok && named != has
}
