package snapshot

import "ringsync/internal/content/index"

type suspects map[index.Sum]bool

func readSuspects(int) suspects { return nil }
