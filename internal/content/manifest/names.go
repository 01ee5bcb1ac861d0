package manifest

import (
	"path/filepath"
	"strings"

	"ringsync/internal/content/digest"
)

// NamedHash returns the hash that a name such as card.md5 or SHA256SUMS promises.
// It may be one that ringsync does not have.
func NamedHash(path string) (named digest.Algorithm, ok bool) {
	name := strings.ToLower(filepath.Base(path))
	word := name[strings.LastIndexByte(name, '.')+1:]
	word = strings.TrimSuffix(strings.TrimSuffix(word, "sums"), "sum")
	switch word {
	case "b3":
		return digest.BLAKE3, true
	case "sha224", "sha384", "sha512", "xxh32", "xxh64", "crc32":
		return digest.Algorithm(word), true
	}
	named, err := digest.Parse(word)
	return named, err == nil
}

// IsMisnamed reports a manifest whose name promises another hash than it has.
func IsMisnamed(path string, has digest.Algorithm) bool {
	named, ok := NamedHash(path)
	return ok && named != has
}
