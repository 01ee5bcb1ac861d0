package transfer

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/tree/operand"
)

// destState is what is at the destination's path.
type destState struct {
	spelled                   string
	exists, isDir, isDangling bool
	missing                   int // how many directories would have to be made for it to be one
}

func lookAtDest(spelled string) (destState, error) {
	info, err := os.Stat(spelled)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return destState{}, err
	}
	d := destState{spelled: spelled, exists: err == nil, isDir: err == nil && info.IsDir()}
	if !d.exists {
		_, err := os.Lstat(strings.TrimRight(spelled, "/"))
		d.isDangling = err == nil
	}
	for above := spelled; !d.isDir && above != "." && !operand.IsDirectory(above); above, _ = operand.Split(above) {
		d.missing++
	}
	return d, nil
}

// placement is what the destination means.
type placement struct {
	nothingToDo bool
	dir         string // that receives the entries
	missing     int    // how many directories have to be made for that
	renamed     string // the one entry that takes the destination's name, if there is one
	newName     string // its name in dir, unless it is a directory
}

// place takes the destination for a directory, unless the whole transfer is one
// entry and nothing says so: then it is that entry's new name.
func place(r *request.Request, f *Found, d destState) (placement, error) {
	p := placement{dir: d.spelled, missing: d.missing}
	namesDir, noParent := strings.HasSuffix(d.spelled, "/"), problem.NoParentOfName
	switch isDir := f.Lone.Type == meta.Directory; {
	case len(f.Trees) == 0 && (d.exists || !namesDir):
		return placement{nothingToDo: true, dir: d.spelled}, nil
	case d.isDir:
	case (f.Many || namesDir) && d.exists:
		return p, problem.At(problem.ManyIntoFile, d.spelled)
	case (f.Many || namesDir) && d.isDangling:
		return p, problem.At(problem.DanglingDest, d.spelled)
	case f.Many || namesDir:
		noParent = problem.NoParentOfDir
	case f.Lone.Name == "", isDir && (d.exists && r.Select.Rsync.PruneEmptyDirs && f.Lone.Name != "." || !d.exists && r.Policy.Skip.New):
		return placement{nothingToDo: true, dir: d.spelled}, nil
	case isDir && d.exists:
		return p, problem.At(problem.DirectoryIntoFile, d.spelled)
	case isDir:
		p.renamed = f.Lone.Name
	default:
		p.renamed, p.missing = f.Lone.Name, d.missing-1
		p.dir, p.newName = operand.Split(d.spelled)
	}
	if !r.Write.MakeParents && (p.missing > 1 || p.missing > 0 && p.newName != "") {
		return p, &problem.Problem{Code: noParent, Path: d.spelled, Err: unix.ENOENT}
	}
	return p, nil
}

// entersLone reports that the destination stands for a directory which an operand names.
func (p placement) entersLone() bool { return p.renamed != "" && p.renamed != "." && p.newName == "" }
