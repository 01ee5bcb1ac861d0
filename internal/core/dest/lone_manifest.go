package dest

import (
	"ringsync/internal/content/manifest"
	"ringsync/internal/sys/fsx"
)

// These serve a manifest that is made without a sync. Its directory must be open for reading.

// SweepBeside removes the temporary files that killed runs have left beside a manifest.
func SweepBeside(at fsx.Ref) {
	var temps temporaries
	temps.begin()
	temps.sweep(at.FD)
}

// SaveManifest publishes a manifest in one step, in place of the earlier one if there is one.
func SaveManifest(at fsx.Ref, lines *manifest.Sorted, earlier *manifest.Earlier) error {
	var t Tree
	t.temps.begin()
	staged, err := t.stageManifest(at)
	if err != nil {
		return err
	}
	defer staged.discard()
	return t.publishManifest(&staged, at, lines, earlier)
}
