package protocol

import (
	"ringsync/internal/model/event"
	"ringsync/internal/remote/wire"
)

func codeOrder(c *wire.Codec, o *event.Order) {
	codeWhole(c, o)
	c.Require(IsPath(o.Path) && o.Path != ".", "a path is not plainly below the root")
	c.Require(o.Step >= 0 && o.Step <= event.PutBack, "an order is of an unknown kind")
}

func codeOutcome(c *wire.Codec, o *event.Outcome) {
	wire.Number(c, &o.Fate)
	wire.Number(c, &o.Tree)
	codeError(c, &o.Err)
	if o.Fate == event.SetAside {
		codeName(c, &o.Aside)
	}
	c.Require(o.Fate <= event.NotYet && o.Tree >= 0, "an outcome is of an unknown kind")
}
