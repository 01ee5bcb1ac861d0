package meta

import "golang.org/x/text/unicode/norm"

// OtherForms returns the other ways in which Unicode writes a name: with each accent joined
// to its letter, as Linux and Windows mostly do, or apart from it, as macOS often does.
func OtherForms(name string) (forms []string) {
	for _, form := range [...]norm.Form{norm.NFC, norm.NFD} {
		if other := form.String(name); other != name {
			forms = append(forms, other)
		}
	}
	return forms
}
