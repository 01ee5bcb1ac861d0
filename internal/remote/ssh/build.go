package ssh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/release"
	"ringsync/internal/sys/fsx"
)

// Both ends must be built from the same source. So no change to a message, a
// constant or a default can make them misread each other, and none needs a new number.

const ownBinary = "/proc/self/exe"

// binaryFor returns the ringsync to upload to a processor, or else where one should be put.
func binaryFor(arch string) (path string, exists bool) {
	if arch == runtime.GOARCH {
		return ownBinary, true
	}
	name := "ringsync-linux-" + arch
	self, _ := os.Executable()
	dir := filepath.Dir(self)
	places := []string{filepath.Join(dir, name), filepath.Join(dir, "../lib/ringsync", name)}
	if cache, err := os.UserCacheDir(); err == nil && unix.Access(dir, unix.W_OK) != nil {
		places = append([]string{filepath.Join(cache, "ringsync", name)}, places...)
	}
	for _, place := range places {
		if _, err := os.Stat(place); err == nil {
			return place, true
		}
	}
	return places[0], false
}

// howToBuild ends with the command, so that it can be copied.
func howToBuild(arch, path string) string {
	return fmt.Sprintf("in the source that this ringsync was built from, run: GOARCH=%s go build -o '%s' .", arch, strings.ReplaceAll(path, "'", `'\''`))
}

func hashBinary(ctx context.Context, path string) (hash string, size int64, err error) {
	var reader digest.Reader
	defer reader.Close()
	sum, size, err := reader.Named(ctx, fsx.Path(path), false)
	return fmt.Sprintf("%x", sum[:reader.Hash.Size()]), size, err
}

// checkWord is the build as the far command has it. It is no bare number, since a ringsync of version 1 passes any.
func checkWord() string { return "v" + release.Build() }

// Check is the far end's test of a ringsync that it has found or been sent. It
// takes the client's checkWord, and after an upload, a colon and the hash.
func Check(ctx context.Context, wanted string) error {
	word, hash, hasHash := strings.Cut(wanted, ":")
	if word != checkWord() {
		return errors.New("this ringsync is not the build that the client is")
	}
	if !hasHash {
		return nil
	}
	if own, _, err := hashBinary(ctx, os.Args[0]); err != nil || own != hash { // the script gives the whole path, and there may be no /proc
		return errors.New("this is not the binary that was sent")
	}
	return nil
}
