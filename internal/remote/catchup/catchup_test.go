package catchup

import (
	"strings"
	"testing"

	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

func TestASyncMayAskForNoMoreThanTheWatchDoes(t *testing.T) {
	flags := map[string]func(*request.Request){
		"delete":  func(r *request.Request) { r.Policy.Delete.When = plan.After },
		"git":     func(r *request.Request) { r.Select.Git = true },
		"jobs":    func(r *request.Request) { r.Copy.Jobs = 3 },
		"quick":   func(r *request.Request) { r.Write.NoFlush = true },
		"none":    func(r *request.Request) { r.Select.List = &walk.List{} },
		"old":     func(r *request.Request) { r.Write.BackupDir = "old" },
		"./old/":  func(r *request.Request) { r.Write.BackupDir = "./old/" },
		"older":   func(r *request.Request) { r.Write.BackupDir = "older" },
		"max0":    func(r *request.Request) { r.Policy.Delete.Limited = true },
		"small":   func(r *request.Request) { r.Policy.Skip.Sizes = &plan.SizeRange{Max: 9} },
		"unknown": func(r *request.Request) { r.Write.Preallocate = true },
	}
	termsFor := func(names string) []term {
		var req request.Request
		for name := range strings.FieldsSeq(names) {
			flags[name](&req)
		}
		return termsOf(req)
	}
	for _, row := range []struct{ watch, sync, want string }{
		{"delete git small", "git small jobs", ""},
		{"old", "./old/ quick", ""},
		{"", "delete", "--delete"},
		{"git delete", "", "takes --gitignore"},
		{"", "git", "--gitignore"},
		{"quick", "", "--no-fsync"},
		{"none", "", "takes --files-from"},
		{"small git", "git", "takes --min-size or --max-size"},
		{"old delete", "older delete max0", "--max-delete,--backup-dir"},
		{"", "unknown", "another flag"},
	} {
		differences, inherited := compare(termsFor(row.sync), valuesOf(termsFor(row.watch)))
		for _, flags := range inherited {
			differences = append(differences, "takes "+flags)
		}
		if got := strings.Join(differences, ","); got != row.want {
			t.Errorf("%+v: got %q", row, got)
		}
	}
}

func TestSpellingsOfAFarOperand(t *testing.T) {
	seen := map[string]int{}
	for group, spellings := range []string{
		"h:work h:work/ H:./work h:~/work h:~//work/.", "h: h:~ h:.", "h:/work h://work/", "u@h:work", "g:work", "h:a/../work", "h:~u/work", "h:./~u/work",
	} {
		for spelled := range strings.FieldsSeq(spellings) {
			at, err := request.Parse(spelled)
			testenv.Check(t, err)
			seen[placeOf(at)]++
		}
		if len(seen) != group+1 {
			t.Fatalf("after %s: %v", spellings, seen)
		}
	}
}

func TestFarOperandIsRespelledByItsHome(t *testing.T) {
	for spelled, want := range map[string]string{
		"h:app": "/home/ann/app", "h:~/app/": "/home/ann/app", "h:": "/home/ann", "h:/home/ann": "./", "h:/home//ann/app": "./app",
		"h:/home/ann/~x": "./~x", "h:/home/anne": "/home/anne", "h:~bob/app": "~bob/app", "h:../app": "/home/ann/../app",
	} {
		at, err := request.Parse(spelled)
		testenv.Check(t, err)
		other := respell(request.Request{Dests: []request.Location{at}}, true, "/home/ann/")
		if got := farPath(other.Dest()); got != want {
			t.Errorf("%s: got %s, want %s", spelled, got, want)
		}
	}
}
