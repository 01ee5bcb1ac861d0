package remote

import (
	"context"
	"testing"

	"ringsync/internal/core/source"
	"ringsync/internal/core/source/sourcetest"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/send"
	"ringsync/internal/test/testenv"
)

func TestSourceOverALink(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, root string) source.Source {
		selection := envFor(t, &order{Selection: excluding("left-out")}, nil).Select
		sender, err := send.Open(send.Options{Dir: root, Spelled: root, Select: selection, Walked: selection, Jobs: 2})
		testenv.Check(t, err)
		t.Cleanup(sender.Close)

		near, far := newConns(t)
		receiving, sending := newSession(near.Link), newSession(far.Link)
		t.Cleanup(func() {
			testenv.Check(t, context.Cause(receiving.ctx))
			testenv.Check(t, context.Cause(sending.ctx))
		})
		src := receive.New(receiving.ctx, near, receive.Options{Select: selection})
		sender.Start(t.Context(), far)
		go receiving.listen(src.Handle)
		go sending.listen(func(m protocol.Message, _ int) error { return sender.Handle(m) })
		_, err = src.AwaitOffer()
		testenv.Check(t, err)
		return src
	})
}
