package e2e

import "pgregory.net/rapid"

func drawChoosingFlags(t *rapid.T, w world, words []string) []string { return words }

func allowChoosingDifferences(args string, got, want result) (result, result) { return got, want }
