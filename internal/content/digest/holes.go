package digest

import "ringsync/internal/sys/fsx"

// holeMap says which parts of a file have to be read. By its zero value, all do.
type holeMap struct {
	isRead bool
	data   []fsx.Extent // what is still ahead
	end    int64        // of the map: what follows is read, whatever stat has said
}

// readHoleMap takes the whole map at once, since reading ahead turns room that was only reserved into data.
func readHoleMap(fd int) holeMap {
	st, err := fsx.FD(fd).Describe()
	if err != nil || st.Size <= cachedReadSize || !fsx.HasTrueHoles(fd) {
		return holeMap{isRead: true}
	}
	end := st.Size / zeroBlock * zeroBlock // aligned, as all offsets must be for O_DIRECT
	return holeMap{isRead: true, data: fsx.DataExtents[fsx.Extent](fd, end, zeroBlock), end: end}
}

// next returns the length of the hole at offset, and how much to read after it.
func (m *holeMap) next(offset int64, most int) (hole int64, length int) {
	const worthSkipping = 64 << 10 // a smaller hole costs less than another read
	for len(m.data) > 0 && m.data[0].Offset+m.data[0].Length <= offset {
		m.data = m.data[1:]
	}
	if len(m.data) == 0 {
		return max(m.end-offset, 0), most
	}
	start := max(m.data[0].Offset, offset)
	end := start
	for _, part := range m.data {
		if part.Offset-end >= worthSkipping || end-start >= int64(most) {
			return start - offset, int(min(end-start, int64(most)))
		}
		end = part.Offset + part.Length
	}
	if m.end-end < worthSkipping {
		return start - offset, most
	}
	return start - offset, int(min(end-start, int64(most)))
}
