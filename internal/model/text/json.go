package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// SafeJSON escapes the characters of encoded JSON that a terminal would act on. They mean the same afterwards.
func SafeJSON(encoded []byte) string {
	var safe strings.Builder
	for _, r := range string(encoded) {
		if strconv.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}
