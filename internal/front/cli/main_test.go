package cli

import (
	"os"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolate(m, testenv.InMemory)) }
