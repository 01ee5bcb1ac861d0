package cli

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// Each driver prints one line for each argument: the whole words that pressing tab after it offers.
const (
	bashDriver = `. ../script
compopt() { COMPREPLY=($(compgen -f -- "$word")); }
for typed; do
	COMP_LINE="ringsync $typed"; COMP_POINT=${#COMP_LINE}; last=${COMP_LINE##* }; word=${last##*[=:]}
	_ringsync ringsync "$word"
	echo "${COMPREPLY[@]/#/${last%"$word"}}"
done`
	zshDriver = `compdef() {}
compset() { skipped=${PREFIX[1,$2]}; PREFIX=${PREFIX[$2+1,-1]} }
compadd() { shift; local found=(${(M)@:#$PREFIX*}); print -r -- $skipped$^found }
_files() { compadd -- * }
. ../script
for typed; do words=(ringsync "${(@s: :)typed}"); CURRENT=$#words; PREFIX=$words[-1]; _ringsync; done`
	fishDriver = `source ../script
for typed in $argv; echo (complete -C "ringsync $typed" | string replace -r '\t.*' ''); end`
)

func TestCompletion(t *testing.T) {
	offers := map[string]string{
		"wat": "watch", "lab mod": "models", "completion ": "bash fish zsh", "lab serve --zero": "--zero-copy", "sync a --link-": "--link-dest",
		"sync --engine uri": "uring", "sync --engine=uri": "--engine=uring", "sync --hash ": "blake3 md5 sha1 sha224 sha256 sha384 sha512 xxh128",
		"sync --ring-features ": "buffers files none taskrun workers", "sync --ring-features=files,ta": "--ring-features=files,taskrun",
		"bench --mode warm,bu": "warm,busy", "bench --cases text:wa": "text:warm",
		"sync ": "photo", "sync -n ph": "photo", "sync --manifest ": "photo", "sync --manifest=ph": "--manifest=photo",
		"sync --jobs ": "", "sync -j ": "", "sync --exclude ph": "", "sync --bwlimit=": "",
		"rsync --delete-d": "--delete-delay --delete-during", "rsync --no-per": "--no-perms", "rsync --info ": "progress2",
		"rsync --link-dest ": "photo", "rsync --suffix ": "",
	}
	typed := slices.Sorted(maps.Keys(offers))
	for shell, flags := range map[string][]string{
		"bash": {"-c", bashDriver, "bash"}, "zsh": {"-fc", zshDriver, "zsh"}, "fish": {"--no-config", "-c", fishDriver},
	} {
		t.Run(shell, func(t *testing.T) {
			testenv.NeedTools(t, shell)
			home := t.TempDir()
			command := exec.Command(shell, append(flags, typed...)...)
			command.Dir, command.Env = filepath.Join(home, "work"), []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
			testenv.Check(t, os.Mkdir(command.Dir, 0o755))
			testenv.Check(t, os.WriteFile(filepath.Join(command.Dir, "photo"), nil, 0o644))
			testenv.Check(t, os.WriteFile(filepath.Join(home, "script"), []byte(printed("completion "+shell)), 0o644))
			out, err := command.CombinedOutput()
			lines := slices.Collect(strings.Lines(string(out)))
			if err != nil || len(lines) != len(typed) {
				t.Fatalf("%v:\n%s", err, out)
			}
			for i, line := range lines {
				if got := strings.Join(slices.Sorted(strings.FieldsSeq(line)), " "); got != offers[typed[i]] {
					t.Errorf("%q offers %q, want %q", typed[i], got, offers[typed[i]])
				}
			}
		})
	}
}
