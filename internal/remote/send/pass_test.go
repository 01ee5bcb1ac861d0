package send

import (
	"testing"

	"ringsync/internal/remote/protocol"
)

func TestOnlyWhatWasListedIsServed(t *testing.T) {
	for _, row := range []struct {
		dir    string
		names  []string
		served bool
	}{
		{"sub", []string{"a", "b"}, true},
		{"sub", []string{"a", "excluded"}, false},
		{"sub", []string{"A"}, false},
		{".", []string{"a"}, false},
		{"sub", nil, false},
	} {
		p := newPass(&Sender{ctx: t.Context()})
		listed, _ := protocol.IndexNames([]string{"a", "b"})
		p.noteListed("sub", listed)
		m := &protocol.Requests{Dir: row.dir}
		for _, name := range row.names {
			m.Items = append(m.Items, protocol.Request{Name: name})
		}
		if err := p.accept(m); (err == nil) != row.served {
			t.Errorf("%+v: got %v", row, err)
		}
	}
}
