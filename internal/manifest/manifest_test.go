package manifest_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"ringsync/internal/digest"
	"ringsync/internal/lines"
	"ringsync/internal/manifest"
)

const hash = "000102030405060708090a0b0c0d0e0f"

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		hash + "  ./a b":                                   "./a b",
		strings.ToUpper(hash) + " *a":                      "a",
		hash + `  a\nb`:                                    `a\nb`,
		`\` + hash + `  a\nb\\`:                            "a\nb\\",
		"XXH128 (a) = b) = " + hash:                        "a) = b",
		"XXH128_LE (a) = 0f0e0d0c0b0a09080706050403020100": "a",
	} {
		if sum, path, err := manifest.Parse(line); err != nil || path != want || hex.EncodeToString(sum[:]) != hash {
			t.Errorf("%q: got %x, %q, %v", line, sum, path, err)
		}
	}
	for _, line := range []string{hash, hash + "  ", hash + " a", hash[2:] + "  a", "zz" + hash[2:] + "  a", `\` + hash + `  a\t`, "MD5 (a) = " + hash} {
		if _, _, err := manifest.Parse(line); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

// FuzzManifest takes its input both as a manifest, which may be refused, and
// as a file's name, which must come back whole.
func FuzzManifest(f *testing.F) {
	for _, seed := range []string{"a", "a\nb", "a\\\r", "\xff\xfe", " * ", "\xef\xbb\xbf" + hash + "  a\r\n", "XXH128 () = ", `\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		_ = lines.Read(strings.NewReader(input), false, func(line string, _ int) error {
			if _, path, err := manifest.Parse(line); err == nil && path == "" {
				t.Errorf("%q gave an empty path", line)
			}
			return nil
		})
		if strings.Contains(input, "\x00") {
			return
		}
		var got []string
		err := lines.Read(strings.NewReader(manifest.Line(digest.Sum{}, input)), false, func(line string, _ int) error {
			_, path, err := manifest.Parse(line)
			got = append(got, path)
			return err
		})
		if err != nil || len(got) != 1 || got[0] != "./"+input {
			t.Errorf("%q came back as %q, %v", input, got, err)
		}
	})
}
