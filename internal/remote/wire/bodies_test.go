package wire

import "testing"

func TestSpareBodiesFitAnyLength(t *testing.T) {
	var spare spareBodies
	for power := 1; power <= 2*maxFrame; power *= 2 {
		for _, length := range []int{power - 1, power, power + 1, power + roomForFields, power + roomForFields + 1} {
			body := spare.get(length)
			if len(body) != length || cap(body) > 2*length+2*roomForFields {
				t.Fatalf("a body for %d bytes has %d, and room for %d", length, len(body), cap(body))
			}
			spare.put(body)
		}
	}
}
