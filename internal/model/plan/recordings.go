package plan

import (
	"path"
	"slices"
	"strings"
)

// Cameras and recorders number their files from 0001 again on each card. So one such name with
// other content is two recordings, and not two versions of one.

const (
	pictureKinds = "jpg jpeg jpe heic heif hif avif jxl png tif tiff mpo dng raw cr2 cr3 crw crm nef nrw nev arw sr2 srf raf orf ori rw2 rwl pef srw x3f 3fr iiq gpr thm insp"
	// A clip is a video or a sound. Unlike a picture, it is hardly ever edited under its own name.
	clipKinds = "mov mp4 m4v avi mts m2ts mxf 3gp braw r3d lrv lrf insv 360 wav mp3 m4a wma flac"
	// A sidecar describes the recording of its name. Cameras write these in capitals, and editors do not.
	sidecarKinds = "XML XMP SRT"
)

// isAnotherRecording is asked of a file that differs from its copy.
func isAnotherRecording(f *Facts) bool {
	past, isNumbered := f.Past, isNamedByDevice(f.Name)
	if !past.InCamera && !isNumbered || strings.HasPrefix(f.Name, ".") {
		return false
	}
	kind := strings.TrimPrefix(path.Ext(f.Name), ".")
	isIn := func(kinds, kind string) bool { return slices.Contains(strings.Fields(kinds), kind) }
	isClip := isIn(clipKinds, strings.ToLower(kind))
	isRecording := isClip || isIn(pictureKinds, strings.ToLower(kind)) || isNumbered && isIn(sidecarKinds, kind)
	isOwn := past.isOwnCopy(f.Copy)
	switch {
	case past.InCamera: // a card has no ctimes; a library that has them, and whose own copy this is, has only had a picture edited
		return isRecording && (!past.HasCtime || past.Displaced || !isOwn)
	case past.wasCarried(f.Copy):
		return false
	case past.OnCard: // nothing tells it from the last one at its path; but no edit makes a file older
		return isClip || isRecording && !isOwn || f.Source.Stat.Mtime.Compare(f.Copy.Inode.Stat.Mtime) < 0
	}
	return isRecording && !isOwn && past.OtherRuns.Has(InstantOf(f.Copy.Born))
}

// isNamedByDevice reports capitals that end in a number, as in DR_0001.wav. If the
// extension is in capitals too, more may follow the number, as in ZOOM0001_Tr1.WAV. A name with a date is not given out again.
func isNamedByDevice(name string) bool {
	const digits, fewestDigits = "0123456789", 3
	kind := path.Ext(name)
	stem := strings.TrimSuffix(name, kind)
	start := strings.TrimSuffix(stem, strings.TrimLeft(stem, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-"+digits))
	numbers := strings.FieldsFunc(start, func(r rune) bool { return !strings.ContainsRune(digits, r) })
	isDate := func(number string) bool {
		return strings.HasPrefix(number, "20") && (len(number) >= len("20060102") || len(number) == len("2006") && strings.HasPrefix(name, number))
	}
	switch {
	case slices.ContainsFunc(numbers, isDate):
		return false
	case kind == strings.ToUpper(kind) && !strings.Contains(stem, " "):
		return slices.ContainsFunc(numbers, func(number string) bool { return len(number) >= fewestDigits })
	}
	return start == stem && len(stem)-len(strings.TrimRight(stem, digits)) >= fewestDigits
}

// IsCameraFolder reports a name under which cameras keep their files. Many keep their videos outside DCIM.
func IsCameraFolder(name string) bool {
	folders := []string{"DCIM", "AVCHD", "M4ROOT", "MP_ROOT", "PANA_GRP", "XDROOT"}
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.EqualFold(name, folder) })
}
