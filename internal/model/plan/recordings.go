package plan

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Cameras and recorders number their files from 0001 again on each card. So one such name with
// other content is two recordings, and not two versions of one.

const (
	pictureKinds = "jpg jpeg jpe heic heif hif avif jxl png tif tiff mpo dng raw cr2 cr3 crw crm nef nrw nev arw sr2 srf raf orf ori rw2 rwl pef srw x3f 3fr iiq gpr thm insp"
	// A clip is a video or a sound. Unlike a picture, it is hardly ever edited under its own name.
	clipKinds = "mov mp4 m4v avi mts m2ts mxf 3gp braw r3d lrv lrf insv 360 wav mp3 m4a wma flac"
)

// deviceName matches DR_0001.wav and ZOOM0001_Tr1.WAV: capitals and a number, after which only an extension in capitals allows more.
var deviceName = regexp.MustCompile(`^[A-Z0-9_-]*[0-9]{3}(\.\w+|\S*\.[A-Z0-9]+)$`)

// isAnotherRecording is asked of a file that differs from its copy.
func isAnotherRecording(f *Facts) bool {
	past := f.Past
	if !past.InCamera && !deviceName.MatchString(f.Name) || strings.HasPrefix(f.Name, ".") {
		return false
	}
	kind := strings.ToLower(strings.TrimPrefix(path.Ext(f.Name), "."))
	isClip, isOwn := slices.Contains(strings.Fields(clipKinds), kind), past.isOwnCopy(f.Copy)
	switch {
	case !isClip && !slices.Contains(strings.Fields(pictureKinds), kind):
		return false
	case past.InCamera: // a card has no ctimes; a library that has them, and whose own copy this is, has only had a picture edited
		return !past.HasCtime || past.Displaced || !isOwn
	case past.wasCarried(f.Copy):
		return false
	case f.Modeless: // a card, and nothing tells it from the last one at its path
		return isClip || !isOwn
	}
	return !isOwn && past.OtherRuns.Has(InstantOf(f.Copy.Born))
}

// IsCameraFolder reports a name under which cameras keep their files. Many keep their videos outside DCIM.
func IsCameraFolder(name string) bool {
	folders := []string{"DCIM", "AVCHD", "M4ROOT", "MP_ROOT", "PANA_GRP", "XDROOT"}
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.EqualFold(name, folder) })
}
