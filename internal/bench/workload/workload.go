// Package workload generates the trees that the demo, the tests and the
// benchmarks copy. The same name always gives the same bytes.
package workload

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// File is one file of a workload.
type File struct {
	Path string
	Size int64
	Text bool // made of words; other files are incompressible
}

// Names lists the workloads.
func Names() []string {
	return []string{"chapter", "three", "small", "small-2k", "large", "million", "flat", "text", "random", "folder", "image"}
}

// Describe says what the named workload is, in a few words.
func Describe(name string) string {
	return map[string]string{
		"chapter":  "403 files of mixed sizes",
		"three":    "3 small files",
		"small":    "40,000 small files",
		"small-2k": "2,000 small files",
		"large":    "4 large files",
		"million":  "1,000,000 tiny files",
		"flat":     "1,000,000 tiny files in one directory",
		"text":     "10,000 small text files",
		"random":   "1 large file",
		"folder":   "400 medium files",
		"image":    "1 disk image",
	}[name]
}

// Plan returns the files of the named workload.
func Plan(name string) ([]File, error) {
	const kib, mib = 1 << 10, 1 << 20
	switch name {
	case "chapter":
		return append(spread(8, 50, 4*kib, 64*kib),
			File{Path: "odd.bin", Size: mib + 5}, File{Path: "even.bin", Size: 3 * mib}, File{Path: "tail.bin", Size: 1_153_433}), nil
	case "three":
		return spread(1, 3, 4*kib, 64*kib), nil
	case "small":
		return spread(400, 100, kib/2, 16*kib), nil
	case "small-2k":
		return spread(20, 100, kib/2, 16*kib), nil
	case "large":
		return spread(1, 4, 256*mib, 256*mib), nil
	case "million":
		return spread(10_000, 100, 0, 1), nil
	case "flat":
		return spread(1, 1_000_000, 0, 1), nil
	case "text":
		return asText(spread(100, 100, kib/2, 15*kib/2)), nil
	case "random":
		return []File{{Path: "random.bin", Size: 256 * mib}}, nil
	case "folder":
		return append(spread(1, 400, 256*kib, 256*kib), File{Path: "index.bin", Size: kib}), nil
	case "image":
		return []File{{Path: "image.bin", Size: 1024 * mib}}, nil
	}
	return nil, fmt.Errorf("unknown workload %q; the workloads are %v", name, Names())
}

func spread(dirs, filesEach int, least, most int64) []File {
	sizes := rand.New(rand.NewPCG(1, 2))
	files := make([]File, 0, dirs*filesEach)
	for i := range cap(files) {
		path := fmt.Sprintf("dir%03d/file%03d.bin", i/filesEach, i%filesEach)
		files = append(files, File{Path: path, Size: least + sizes.Int64N(most-least+1)})
	}
	return files
}

func asText(files []File) []File {
	for i, f := range files {
		files[i] = File{Path: strings.TrimSuffix(f.Path, ".bin") + ".txt", Size: f.Size, Text: true}
	}
	return files
}

// Write makes the files below root. None of them may exist. It stops between files once ctx has ended.
func Write(ctx context.Context, root string, files []File) error {
	noise, words := rand.NewChaCha8([32]byte{}), newProse()
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		var content io.Reader = noise
		if f.Text {
			content = words
		}
		if err := write(filepath.Join(root, f.Path), io.LimitReader(content, f.Size)); err != nil {
			return err
		}
	}
	return nil
}

func write(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
