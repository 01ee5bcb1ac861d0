package e2e

import "pgregory.net/rapid"

func drawWritingFlags(t *rapid.T, w world, words []string) []string { return words }

func allowWritingDifferences(args string, got, want result) (result, result) { return got, want }
