package text

import "testing"

func TestParseSize(t *testing.T) {
	for value, want := range map[string]float64{"128K": 128 << 10, "1MiB": 1 << 20, "2g": 2 << 30, "1.5m": 3 << 19, "2kB": 2000, "7b": 7, "3": 3 << 10} {
		if got, err := ParseSize(value, 1024); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", value, got, err, want)
		}
	}
	for _, value := range []string{"", "-1", "K", "1x", "1e3", "1,5m", "99999999t"} {
		if _, err := ParseSize(value, 1); err == nil {
			t.Errorf("%q was accepted", value)
		}
	}
}
