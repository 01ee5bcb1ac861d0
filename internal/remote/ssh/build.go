package ssh

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/release"
	"ringsync/internal/sys/fsx"
)

// Both ends must be built from the same source. So no change to a message, a
// constant or a default can make them misread each other, and none needs a new number.

const ownBinary = "/proc/self/exe"

func hashOwnBinary(ctx context.Context) (hash string, size int64, err error) {
	var reader digest.Reader
	defer reader.Close()
	sum, size, err := reader.Named(ctx, fsx.Path(ownBinary), false)
	return fmt.Sprintf("%x", sum[:reader.Hash.Size()]), size, err
}

// ownBuild is what the two ends compare.
func ownBuild(ctx context.Context) (string, error) { return buildOf(ctx, release.Name()) }

// buildOf is the same for every processor, unless only the binary can tell what its source was.
func buildOf(ctx context.Context, name string) (string, error) {
	if release.IsExact(name) {
		return name, nil
	}
	hash, _, err := hashOwnBinary(ctx)
	if err != nil {
		return "", fmt.Errorf("this ringsync is no release, and cannot read itself to tell which build it is: %w", err)
	}
	return name + "." + hash, nil
}

// checkWord is a build as the far command has it. It is safe in a shell, and no bare number, since a ringsync of version 1 passes any.
func checkWord(build string) string { return fmt.Sprintf("v%x", build) }

// Check is the far end's test of a ringsync that it has found or been sent. It
// takes the client's checkWord, and after an upload, a colon and the hash.
func Check(ctx context.Context, wanted string) error {
	word, hash, hasHash := strings.Cut(wanted, ":")
	if build, err := ownBuild(ctx); err != nil || word != checkWord(build) {
		return errors.New("this ringsync is not the build that the client is")
	}
	if !hasHash {
		return nil
	}
	if own, _, err := hashOwnBinary(ctx); err != nil || own != hash {
		return errors.New("this is not the binary that was sent")
	}
	return nil
}
