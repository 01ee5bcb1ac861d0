package problem

import "strconv"

// Code is a kind of problem. One that needs no particulars is an error by itself.
type Code int

// Error is for debugging.
func (c Code) Error() string { return "problem " + strconv.Itoa(int(c)) }

// The codes. Comments name the fields of Problem that each one uses.
const (
	None Code = iota

	// Why an entry failed. These are the cause in an *fs.PathError.

	Clobber         // the name has other content, which may not be replaced
	NotEmpty        // a directory is in the way, and nothing may be deleted
	HoldsProtected  // a directory is in the way, and not all in it may be deleted
	Protected       // the entry in the way is the backups, the manifest or a reference
	Excluded        // the entry in the way is kept by the rules
	Mounted         // the entry in the way is, or lies on, another mount
	NewerInTheWay   // the file in the way is newer, and newer files stay
	NotADirectory   // the entry in the way stays, because existing entries do
	LinkAtRoot      // a symlink has the name of one of several source directories
	IsSource        // the entry is part of a source
	MayBeOnlyCopy   // the extra file may be the old copy of one that failed
	LeadsIntoDest   // a followed symlink leads to where the run writes
	NameClash       // the destination takes the name for another's
	NameTaken       // the name appeared while its entry was being made
	Unmounted       // a mount in the source went during the run
	Changing        // the source would not hold still
	SourceDamaged   // the source differs from the manifest, and its copy does not
	ReadBackWrong   // the copy differs from what was written to it
	Garbled         // what came over a connection is not what was read
	NoRoom          // Count bytes are needed, and Limit are free
	BackupFailed    // Path, Err
	MetadataRefused // Aspects
	DeviceNeedsRoot // Err
	AppendOnly      // Err
	TypeUnsupported // Type, Err
	FileTooLarge    // Err
	NameUnsupported // Err

	// Names at which both sides stay.

	Conflicts        // Count; Examples, with these as their Causes
	SavedInDest      // someone wrote the file there
	NewerInDest      // it is newer, and not known to be a copy
	EitherDamaged    // it has the source's size and time
	AnotherRecording // a camera or a recorder has used the name again
	LinkToItself     // the source is a symlink to it
	Unsettled        // an earlier run found one of the above

	// Why a run stopped.

	DestFull      // Err
	DestDown      // Path, Err
	DestDisplaced // Path
	FlushFailed   // Err
	DeletionLimit // Limit

	// Warnings.

	Vanished           // Path
	Grew               // Path
	ContentDiffered    // Path had its source's size and time, and was replaced
	ReferenceDiffered  // likewise Path in a reference, which was not linked
	Untrusted          // Path looks current, is not, and could not be marked
	BadCopyRemoved     // Path
	SameInode          // Path is a hard link to its source
	NewerNotVerified   // Path
	MetadataLost       // Aspects of Path and Count more
	DirectRefused      // Path
	EngineUnavailable  // Err; another took over
	ReferenceUnusable  // Path, Err
	OtherFilesystem    // a cause of the above
	InSource           // likewise
	LinkRefused        // Path, Err
	ManifestNotWritten // Path
	UnicodeTwin        // Path is new, and its directory has that name in another Unicode form
	RecordDiffers      // Path differs from its line in the manifest, though it is older
	RecordsWithoutFile // Count lines of the manifest at Path, the first for Other, are of files that are gone
	Torn               // Path; Other is its note if it lies in the destination
	MaybeTorn          // Path was written after an update of it was interrupted, whose note is Other
	RootKept           // Path keeps its own Aspects
	Disarmed           // Path is another machine's program or device
	LeftoverStays      // Path, Err
	MountNotDeleted    // Path
	DeletionSkipped    // because some of the source could not be read
	AllSpared          // no file is deleted, since it may have moved to Path
	SomeSpared         // files of the size of one that failed are not deleted
	ListedButEmpty     // Path
	SourceMarked       // Path
	SubvolumeSkipped   // Path
	SourceEmpty        // Path
	FillsDest          // Path is filled itself, and gets no directory named Other

	// Signs that a command is a mistake. Path is the directory in the
	// destination, Other the one in the source, and Count the entries that would go.

	CannotCount   // Path cannot be read
	TooMany       // more than Limit
	WouldEmpty    // the source has nothing
	WouldOrphan   // a directory named like the source would go; Err is FillsDest
	FileForDir    // the directory Path would go, since the source Other is a file
	Unrelated     // the two have no name in common, and Examples would go; Err is FillsDest
	WouldTakeMost // Count is files, of Limit
	Reversed      // the last run went the other way; Count is files
	Overridable   // Err is one of the above, and refuses the run
	Withheld      // likewise, and stops only the deletions
	Foretold      // likewise, and would refuse a sync

	// Disks that are not mounted, and copies that prove nothing.

	DiskAbsent      // Path is its mount point, at or above a tree
	DiskLeftOut     // Path is inside a tree, and Other the same from the machine's root
	NothingToVerify // Path is an empty source
	NotACopy        // Path is a hard link to its source

	// Refusals before any change.

	FewDescriptors
	NotMounted          // Path
	DeleteNeedsDir      // the source is one file
	NamesAlike          // Path and Other are two of several sources
	SameFile            // Path, Other
	SameDirectory       // Path, Other
	SourceInDest        // Path, Other
	DestInSource        // Path, Other; Err is an ExcludeIt
	ExcludeIt           // Path
	MountShowsSource    // Path
	MountShowsDest      // Path
	NoParent            // Path
	Locked              // Path
	Unusable            // Role, Path, Err
	BackupsHoldTree     // Path, Other
	BackupsNeedReflinks // Path
	ManifestNotAFile    // Path
	ManifestOfOthers    // Path lists no file of the source, or of the destination Other
	OutputInSource      // Role, Path
	LinkToOutput        // Role; Path is a symlink of the source that leads there
	OutputTaken         // Role, Path; the source's Other goes there
	CannotPoll          // Err
	OutsideRoot         // Path, or a path that goes with it
	TooOld              // the server lacks the setting Path
	ReadOnly
	LinksNotFollowed
	DestReplaced // Path is not the directory that an earlier run wrote to

	// The choice of a hash.

	UnknownHash      // Path is its name
	ManifestMisnamed // Path gets the hash Other, and is named for another

	// A manifest that is made without a sync. Path is the manifest.

	OutputNotAManifest // Path
	OutputIsInput      // Path
	OutputChanged      // a cause: another program wrote it during the run
	HashNotChosen      // Path has the hash Other, which is not the default
	ManifestUnrelated  // Path names no file in the tree Other
	RecordsKept        // Count lines of Path, the first for Other, are of files that were not selected
	RecordsGone        // likewise, of files that are gone
	Rotted             // a cause: the file differs from its line, though it is older
	CopyDisturbed      // a cause: the copy was removed or changed before the run ended
	OtherType          // a cause: an entry of another type has the name
	NeverStill         // a cause: the file changed each time that it was read

	IsDestination // a cause: a reference is the destination itself

	// Rsync's operands and rules.

	BadRule
	RuleUnsupported
	RulesConfined     // they would read files, which a confined key may not
	BadOperand        // Path, Err
	DirectorySkipped  // Path; a warning
	ManyIntoFile      // Path is the destination
	DirectoryIntoFile // likewise
	DanglingDest      // likewise
	NoParentOfDir     // likewise; Err
	NoParentOfName    // likewise
	SymlinkAsDest     // likewise
	NoScratch         // Path
	UnknownOwner      // Err

	// Last is one more than the highest code.
	Last
)
