package rsync

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/zeebo/xxh3"

	"ringsync/internal/tree/filter"
)

// A link named rsync must not break what only rsync can do. So such a command goes to the real one.

const (
	handoverSetting = "RINGSYNC_HANDOVER"
	// triedSetting names the programs that have been given this very command. One of them may be a script that calls ringsync.
	triedSetting = "RINGSYNC_HANDED_OVER"
)

// HandOver replaces the process by rsync if the command needs that. If it returns, Run is to follow.
// It must come before the process ignores any signal or reads any input, since rsync inherits both.
func HandOver(args []string) {
	if strings.EqualFold(os.Getenv(handoverSetting), "never") || !needsRealRsync(args) {
		return
	}
	tried := filepath.SplitList(os.Getenv(triedSetting))
	if command := fmt.Sprintf("%x", xxh3.HashString(strings.Join(args, "\x00"))); len(tried) == 0 || tried[0] != command {
		tried = []string{command}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program := filepath.Join(dir, "rsync")
		if filepath.IsAbs(dir) && !slices.Contains(tried, program) && isOtherProgram(program) {
			tried = append(tried, program)
			_ = os.Setenv(triedSetting, strings.Join(tried, string(filepath.ListSeparator)))
			_ = syscall.Exec(program, append([]string{program}, args...), os.Environ()) // failing that, the next may do
		}
	}
}

func isOtherProgram(path string) bool {
	if _, err := exec.LookPath(path); err != nil {
		return false
	}
	target, _ := filepath.EvalSymlinks(path)
	found, foundErr := os.Stat(path)
	self, selfErr := os.Stat("/proc/self/exe")
	return foundErr == nil && filepath.Base(target) != "ringsync" && (selfErr != nil || !os.SameFile(found, self))
}

// needsRealRsync is also true of a flag that is unknown here, since a newer rsync may have it.
func needsRealRsync(args []string) bool {
	c, err := parse(args)
	if err != nil {
		return codeFor(err) == exitUnsupported || errors.Is(err, errUnknown)
	}
	rules := &filter.Rules{NUL: c.req.Select.Rsync.NUL}
	return slices.ContainsFunc(c.rules, func(rule ruleFlag) bool {
		return rule.name == "filter" && errors.Is(rules.Add(rule.value, openIfRegular), filter.ErrUnsupported)
	})
}

// openIfRegular leaves alone what can be read only once.
func openIfRegular(name string) (io.ReadCloser, error) {
	if info, err := os.Stat(name); name == "-" || strings.HasPrefix(name, "/dev/") || err != nil || !info.Mode().IsRegular() {
		return io.NopCloser(strings.NewReader("")), nil
	}
	return os.Open(name)
}
