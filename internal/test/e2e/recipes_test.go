package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// recipe is the commands under one heading of the page, which a test runs by their numbers.
type recipe struct {
	*box
	commands []string
	taken    map[int]bool
}

// recipeCommands returns the page's code by its headings.
func recipeCommands(t *testing.T) map[string][]string {
	page, err := os.ReadFile("../../../docs/recipes.md")
	testenv.Check(t, err)
	commands, heading := map[string][]string{}, ""
	for line := range strings.Lines(string(page)) {
		switch words := strings.TrimSpace(line); {
		case strings.HasPrefix(words, "```"):
			t.Fatalf("%q has a fenced block, and only indented ones are run", heading)
		case strings.HasPrefix(line, "#"):
			heading = strings.TrimLeft(words, "# ")
		case words != "" && (strings.HasPrefix(line, "    ") || line[0] == '\t'):
			commands[heading] = append(commands[heading], words)
		}
	}
	return commands
}

// command makes each path relative, so that the box stands for the root. Each host becomes b, of twoHosts.
func (r *recipe) command(number int) string {
	r.Helper()
	if number > len(r.commands) {
		r.Fatalf("the page has no command %d", number)
	}
	r.taken[number] = true
	command := strings.NewReplacer("~/", "/home/ann/", "new:", "b:", "nas:", "b:").Replace(r.commands[number-1])
	return regexp.MustCompile(`([ :"'=<>])/+`).ReplaceAllString(command, "$1")
}

func (r *recipe) run(number int) output { r.Helper(); return r.sh(r.command(number)) }

func (r *recipe) runExits(want, number int) output {
	r.Helper()
	return r.exits(want, r.command(number))
}

func TestRecipes(t *testing.T) {
	t.Parallel()
	page := recipeCommands(t)
	// Some recipes go on from an earlier one.
	earlier := func(r *recipe, heading string) *recipe { return &recipe{r.box, page[heading], map[int]bool{}} }
	const card, oneFile = "Offload a camera card, with proof", "Restore one file"
	tests := map[string]func(*recipe){
		card:                             offloadACard,
		"Repair one disk from the other": func(r *recipe) { repairADisk(r, earlier(r, card)) },
		"Migrate a server":               migrateAServer,
		oneFile:                          restoreOneFile,
		"Restore a whole home":           func(r *recipe) { restoreAHome(r, earlier(r, oneFile)) },
		"Back up a laptop to a server":   backUpALaptop,
		"VM images":                      copyAnImage,
		"Containers":                     func(r *recipe) { printed(r.T, r.command(1)).has("^docker run ") }, // left out: it needs a daemon and an image
	}
	for heading := range page {
		if tests[heading] == nil {
			t.Errorf("no test runs the commands under %q", heading)
		}
	}
	for heading, test := range tests {
		t.Run(heading, func(t *testing.T) {
			r := &recipe{parallelBox(t), page[heading], map[int]bool{}}
			test(r)
			for i, command := range r.commands {
				if !r.taken[i+1] {
					t.Errorf("this was not run: %s", command)
				}
			}
		})
	}
}

func offloadACard(r *recipe) {
	r.sh("mkdir -p media/card/DCIM mnt/a mnt/b; echo first > media/card/DCIM/1.jpg")
	r.run(1).lacks("warning")
	r.expectCopy("media/card", "mnt/a/card1")
	r.expectCopy("media/card", "mnt/b/card1")

	r.sh("echo second > media/card/DCIM/2.jpg")
	r.run(2).count(" verified=2 ", 2)
	r.sh("cmp mnt/a/card1/card.xxh128 mnt/b/card1/card.xxh128")

	r.sh("rm -r media/card; mkdir -p media/card/DCIM; echo another card > media/card/DCIM/1.jpg")
	r.runExits(1, 1).has("conflict")
	r.sh("grep -x first mnt/a/card1/DCIM/1.jpg; grep -x first mnt/b/card1/DCIM/1.jpg; rm -r media/card/DCIM")
	r.runExits(2, 2).has("is empty")

	r.run(3).has("^verified 2 files")
	r.sh(rot + "rot mnt/a/card1/DCIM/2.jpg")
	r.runExits(1, 3).has("^differs DCIM/2.jpg")

	const clips = "PRIVATE/M4ROOT/CLIP"
	r.sh("mkdir -p media/card/" + clips + "; echo first > media/card/" + clips + "/C0001.MP4")
	r.run(1)
	r.sh("mv media/card ejected; mkdir -p media/card/" + clips + "; echo another card > media/card/" + clips + "/C0001.MP4")
	r.runExits(1, 1).has("conflict")
	r.sh("grep -x first mnt/a/card1/" + clips + "/C0001.MP4; grep -x first mnt/b/card1/" + clips + "/C0001.MP4")
}

func repairADisk(r, card *recipe) {
	r.sh(`mkdir -p media/card/DCIM mnt/a mnt/b; cd media/card/DCIM
		for name in rots-a rots-b rots-both cut-a cut-b gone-a gone-b '#a b.é' "$(printf 'odd\377')"; do echo "good $name" > "$name"; done`)
	card.run(2)
	r.sh(rot + `a=mnt/a/card1/DCIM b=mnt/b/card1/DCIM
		for file in $a/rots-a $b/rots-b $a/rots-both $a/#* $a/odd*; do rot "$file"; done
		echo worse > $b/rots-both; : > $a/cut-a; echo g > $b/cut-b; rm $a/gone-a $b/gone-b; cp $a/rots-a $a/rots-both .
		sed -i /rots-a/d mnt/b/card1/card.xxh128`)

	r.untouched("mnt/b", func() {
		r.run(1)
		r.run(2)
	})
	r.runExits(1, 3).has("^differs DCIM/rots-both", "^verified 8 files")
	r.sh("cmp rots-a mnt/a/replaced/DCIM/rots-a; cmp rots-both mnt/a/card1/DCIM/rots-both")

	r.sh("cp -p media/card/DCIM/rots-both mnt/a/card1/DCIM; cp mnt/a/card1/card.xxh128 mnt/b/card1")
	swapped := strings.NewReplacer("mnt/a", "mnt/b", "mnt/b", "mnt/a")
	for number := 1; number <= 3; number++ {
		r.sh(swapped.Replace(r.command(number)))
	}
	r.sh("diff -r media/card/DCIM mnt/a/card1/DCIM; diff -r media/card/DCIM mnt/b/card1/DCIM")
}

func migrateAServer(r *recipe) {
	twoHosts(r.box).sh("mkdir -p srv/db; mkdir -m 700 b/srv; echo 1 | tee srv/page srv/db/table srv/db/lock")
	r.run(1).has(" verified=3 ").lacks("warning")
	r.sh("echo 22 >> srv/db/table; rm srv/db/lock")
	r.runExits(1, 3).has("db/table", "db/lock")
	r.run(2).has("^synced 1 files .* deleted=1").lacks("verified|warning")
	r.run(3)
	r.expectCopy("srv", "b/srv")
}

func restoreOneFile(r *recipe) {
	r.sh("mkdir -p home/ann mnt/backup; echo old > home/ann/notes.txt")
	r.run(1)
	r.sh("echo newer > home/ann/notes.txt")
	r.run(1)
	r.sh("echo of today > home/ann/notes.txt")
	date := regexp.MustCompile(`[\d-]{10}T\d{6}Z`)
	oldest := date.FindString(r.run(2).count("/ann/notes.txt$", 2).text)
	r.sh(date.ReplaceAllString(r.command(3), oldest))
	r.sh("grep -x old home/ann/notes-old.txt; grep -x 'of today' home/ann/notes.txt")
}

func restoreAHome(r, nightly *recipe) {
	r.sh("mkdir -p home/ann/mail mnt/backup; chmod 700 home/ann; echo old | tee home/ann/notes.txt home/ann/mail/1")
	nightly.run(1)
	r.sh("cp -a home/ann before; cd home/ann; rm -r mail; echo edited > notes.txt; echo new > new")
	r.run(1).has("^checked 1 snapshots 2 files")
	r.run(2).has(" verified=2")
	r.sh("grep -x edited home/ann-replaced/notes.txt; rm home/ann/new; diff -r before home/ann; rm -r home/ann")
	r.run(2)
	r.expectCopy("before", "home/ann")

	r.sh(rot + "rot mnt/backup/home/latest/ann/mail/1")
	r.runExits(1, 1).has("^damaged ann/mail/1")
}

func backUpALaptop(r *recipe) {
	twoHosts(r.box).sh("mkdir -p home/ann/work; cd home/ann/work; echo old | tee kept edited deleted")
	r.run(1)
	r.sh("cd home/ann/work; echo newer > edited; rm deleted")
	r.run(1)
	r.expectCopy("home/ann/work", "b/work")
	r.sh("grep -x old b/old/????-??-??/edited; grep -x old b/old/????-??-??/deleted")
}

func copyAnImage(r *recipe) {
	const image, copied = "var/lib/libvirt/images/vm.img", "mnt/backup/images/vm.img"
	r.sh("mkdir -p var/lib/libvirt/images mnt/backup; head -c 2M /dev/urandom > " + image + "; truncate -s 16M " + image)
	r.run(1)
	r.sh("stat -c %i " + copied + " > inode; echo more >> " + image)
	r.run(1).has(" reused=")
	r.sh("cmp " + image + " " + copied + "; stat -c %i " + copied + " | cmp - inode; test $(du -k " + copied + " | cut -f1) -lt 8192")
}
