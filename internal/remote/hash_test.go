package remote

import (
	"strings"
	"testing"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/wording"
)

func TestUnknownHashIsRefusedByName(t *testing.T) {
	for direction, pull := range map[string]bool{"push": false, "pull": true} {
		t.Run(direction, func(t *testing.T) {
			s, task := newSandbox(t, nil), order{Pull: pull}
			task.Source, task.Dest, task.Hash = t.TempDir(), s.tree, "future"
			var refusal error
			_ = runServer(t, Limits{}, func(conn protocol.Conn) {
				sendTask(conn, task)
				if !pull {
					conn.Send(new(mockSender).offer())
				}
				if result := await[*protocol.Result](conn); result != nil {
					refusal = wording.Error(result.Err)
				}
			})
			if refusal == nil || !strings.Contains(refusal.Error(), "no hash named future") {
				t.Errorf("got %v", refusal)
			}
		})
	}
}
