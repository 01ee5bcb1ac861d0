package walk

import (
	"context"
	"slices"
)

// sortUntilCancelled leaves the items in any order if it returns an error.
// Millions of them take seconds to sort, and next to no time once all compare equal.
func sortUntilCancelled[T any](ctx context.Context, items []T, compare func(a, b T) int) (err error) {
	const checkEvery = 1 << 12
	comparisons := 0
	slices.SortFunc(items, func(a, b T) int {
		comparisons++
		if comparisons%checkEvery == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return 0
		}
		return compare(a, b)
	})
	return err
}
