package testenv

import (
	"flag"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
)

// SeedProperties makes rapid's tests repeatable, unless the command line says otherwise.
// Under the race detector it makes a tenth of the checks.
func SeedProperties(t testing.TB, checks int) {
	t.Helper()
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		checks /= 10
	}
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if !given[name] {
			Check(t, flag.Lookup(name).Value.Set(value))
		}
	}
}
