package catchup

import (
	"fmt"
	"reflect"
	"slices"

	"ringsync/internal/model/plan"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/request"
	"ringsync/internal/tree/operand"
)

// term is a part of a request that bears on what the destination will hold.
type term struct {
	flags string
	// value is a digest, and 0 if the flags were not given.
	value uint64
	// adds says that the flags only add to the work, so a sync that lacks them need not be told.
	adds bool
}

// termsOf leaves out how the bytes are moved. A field that it does not know belongs to the last term.
func termsOf(req request.Request) []term {
	chosen, policy, write := &req.Select, &req.Policy, &req.Write
	if write.Manifest != "" && !req.Dest().IsFar() {
		path, _ := operand.Real(string(write.Manifest)) // a run reports the error
		write.Manifest = request.Path(path)
	}
	if write.BackupDir != "" {
		write.BackupDir = request.Path(withoutDots(string(write.BackupDir)))
	}
	var list []string
	if chosen.List != nil {
		list = slices.AppendSeq([]string{fmt.Sprint(chosen.List.Recursive)}, chosen.List.Paths())
	}
	deletes, manifest := policy.Delete.When != plan.NotAtAll, ""
	if write.Manifest != "" {
		manifest, write.Manifest = req.Hash.String()+" "+string(write.Manifest), ""
	}
	chosen.List, policy.Delete.When, policy.Explain, policy.FindRenames = nil, plan.NotAtAll, false, plan.NoRenames
	write.DryRun, write.MakeParents = false, false
	flushes := !write.NoFlush
	write.NoFlush = false

	terms := []term{
		{"--exclude or --include", take(&chosen.Rules), false},
		{"--gitignore", take(&chosen.Git), false},
		{"--exclude-caches", take(&chosen.Caches), false},
		{"--exclude-if-present", take(&chosen.Markers), false},
		{"--files-from", take(&list), false},
		{"-x", take(&chosen.OneFileSystem), false},
		{"-L", take(&chosen.FollowLinks), false},
		{"--min-size or --max-size", take(&policy.Skip.Sizes), false},
		{"--ignore-existing", take(&policy.Skip.Existing), false},
		{"-u", take(&policy.Existing.KeepNewer), false},
		{"--no-clobber", take(&policy.Existing.NoClobber), false},
		{"--chmod", take(&policy.Override.Modes), false},
		{"--chown", take(&write.Chown), false},
		{"--numeric-ids", take(&write.NumericIDs), false},
		{"--no-fsync", take(&flushes), true},
		{"--delete", take(&deletes), true},
		{"--delete-excluded", take(&chosen.DeleteExcluded), true},
		{"--force-delete", take(&policy.Delete.Force), true},
		{"--max-delete", take(&policy.Delete), true},
		{"--overwrite", take(&policy.Existing.Overwrite), true},
		{"--inplace", take(&policy.Existing.InPlace), true},
		{"--backup-dir", take(&write.BackupDir), true},
		{"--link-dest", take(&write.LinkDests), true},
		{"-c", take(&policy.Compare.Method), true},
		{"--verify", take(&policy.Compare.ReadBack), true},
		{"--fsync", take(&write.FlushKept), true},
		{"--manifest or --hash", take(&manifest), true},
		{"--adopt-dst", take(&write.Root.Adopt), true},
		{"--trust-source", take(&write.TrustSource), true},
		{"--require-mount", take(&req.Mounts), true},
		{"--forget-disk", take(&req.GoneDisks), true},
	}
	return append(terms, term{"another flag", take(&request.Request{Select: *chosen, Policy: *policy, Write: *write}), false})
}

// take returns the digest of a field, and clears the field.
func take[T any](field *T) uint64 {
	var zero T
	defer func() { *field = zero }()
	if reflect.ValueOf(field).Elem().IsZero() {
		return 0
	}
	return protocol.Fingerprint(field)
}

func valuesOf(terms []term) map[string]uint64 {
	values := map[string]uint64{}
	for _, t := range terms {
		values[t.flags] = t.value
	}
	return values
}

// compare returns the flags by which a sync asks for work that the watch does
// not do, and those of the watch alone that make the copy less than an exact one.
func compare(sync []term, watch map[string]uint64) (unmet, inherited []string) {
	for _, t := range sync {
		switch {
		case t.value == watch[t.flags]:
		case t.value != 0:
			unmet = append(unmet, t.flags)
		case !t.adds:
			inherited = append(inherited, t.flags)
		}
	}
	return unmet, inherited
}
