package dest

// Publishing is the departures from the usual way in which a file comes to its name.
type Publishing struct {
	// CopyBackups lets the backup of a file that is updated in place be a whole copy.
	CopyBackups bool
}
