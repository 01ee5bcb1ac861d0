package manifest_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/lines"
	"ringsync/internal/content/manifest"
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
		if e, err := manifest.Parse(line); err != nil || e.Path != want || hex.EncodeToString(e.Sum[:16]) != hash || !e.Hashes.Has(digest.XXH128) {
			t.Errorf("%q: got %x, %q, %v", line, e.Sum, e.Path, err)
		}
	}
	for _, line := range []string{hash, hash + "  ", hash[2:] + "  a", "zz" + hash[2:] + "  a", `\` + hash + `  a\t`, "SHA256 (a) = " + hash, "SM3 (a) = " + hash + hash, hash + "0  a", hash + hash + "0  a"} {
		if _, err := manifest.Parse(line); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestReadTakesWhatOtherToolsWrite(t *testing.T) {
	const signature = "-----BEGIN PGP SIGNATURE-----\n\niQEz0123456789abcdef\n-----END PGP SIGNATURE-----\n"
	for input, want := range map[string]string{
		"@ a\n@  b\n@ *c":                      "a| b|*c|",
		"@  a\n@   b\n@\t*c\n@ d":              "a| b|c|d|",
		"MD5(a)= @\nmd5 (b (1))=@ ":            "a|b (1)|",
		"SHA2-256(a)= @@\nSHA512 (b) = @@@@":   "a|b|",
		"; by a tool\n@  a\n\ufeff@  b":        "a|b|",
		"Hash: MD5\n@  a\n" + signature:        "a|",
		"@  a\n0001":                           "a|bad|",
		"@  a\n" + signature + "cut":           "a|bad|",
		"notes\nmore notes":                    "refused",
		"x" + hash[1:] + "  a\n@  b":           "refused",
		"\x00\n@  b":                           "refused",
		strings.Repeat("notes\n", 200) + "@ a": "refused",
	} {
		got := ""
		_, err := new(manifest.Parser).Read(strings.NewReader(strings.ReplaceAll(input, "@", hash)), func(line manifest.Line, _ int, err error) error {
			if err != nil {
				line.Path = "bad"
			}
			got += line.Path + "|"
			return nil
		})
		if err != nil {
			got += "refused"
		}
		if got != want {
			t.Errorf("%.60q: got %q, want %q", input, got, want)
		}
	}
}

func TestPathsInABag(t *testing.T) {
	for rest, want := range map[string]string{" \t data/a b": "data/a b", "\tdata/a%0D%0ab%250A%20": "data/a\r\nb%0A%20", "  ./a%25": "./a%25"} {
		if line, err := (&manifest.Parser{IsBag: true}).Parse(hash + rest); err != nil || line.Path != want {
			t.Errorf("%q: got %q, %v", rest, line.Path, err)
		}
	}
}

func saved(t *testing.T, entries ...manifest.Entry) string {
	var sorted manifest.Sorted
	for _, e := range entries {
		sorted.Add(e)
	}
	var out strings.Builder
	if err := sorted.Save(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestLinesOfSeveralBatchesComeOutSorted(t *testing.T) {
	const count = 30_000
	var entries []manifest.Entry
	for i := range count {
		n := i * 7919 % count
		entries = append(entries, manifest.Entry{Path: fmt.Sprintf("%d/%d", n%100, n), Sum: digest.Sum{0: byte(n), 19: 1}, Hashes: digest.SHA1.Only()})
	}
	got := saved(t, entries...)
	slices.SortFunc(entries, func(a, b manifest.Entry) int { return strings.Compare(a.Path, b.Path) })
	var want strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&want, "%x  ./%s\n", e.Sum[:20], e.Path)
	}
	if got != want.String() {
		t.Error("the lines are not the entries in the order of their paths")
	}
}

func TestNamesThatPromiseAnotherHash(t *testing.T) {
	for name, want := range map[string]bool{
		"a.MD5": true, "dir/SHA256SUMS": true, "a.b3": true, "a.sha512": true, "a.sha1sum": true, "tagmanifest-md5.txt": true, "md5sum.txt": true,
		"a.xxh128": false, "a.txt": false, "a.md5/sums": false, "a.": false,
	} {
		if got := manifest.IsMisnamed(name, digest.XXH128); got != want {
			t.Errorf("%s: got %v", name, got)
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
			if e, err := manifest.Parse(line); err == nil && e.Path == "" {
				t.Errorf("%q gave an empty path", line)
			}
			return nil
		})
		if strings.Contains(input, "\x00") {
			return
		}
		var got []string
		written := saved(t, manifest.Entry{Path: input, Hashes: digest.XXH128.Only()}, manifest.Entry{Path: input, Hashes: digest.MD5.Only()})
		err := lines.Read(strings.NewReader(written), false, func(line string, _ int) error {
			e, err := manifest.Parse(line)
			got = append(got, e.Path)
			return err
		})
		if err != nil || !slices.Equal(got, []string{"./" + input, "./" + input}) {
			t.Errorf("%q came back as %q, %v", input, got, err)
		}
	})
}
