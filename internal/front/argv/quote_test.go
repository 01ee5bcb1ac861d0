package argv

import (
	"os/exec"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestAShellReadsBackWhatIsJoined(t *testing.T) {
	testenv.NeedTools(t, "bash")
	words := []string{"plain", "", "a b", "it's", "$HOME", "*", "~", "#", "{a,b}", `back\slash`, "café", "new\nline'\\1", "\x1b[0m7", "\xff"}
	line := Join(words)
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+line).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want || strings.ContainsAny(line, "\n\x1b") {
		t.Errorf("%q is read as %q: %v", line, out, err)
	}
}
