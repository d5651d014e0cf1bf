package p2p

import (
	"context"
	"log/slog"

	logging "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/gologshim"
)

var log = logging.Logger("wlsp2p/p2p")

// libp2p fixes each logger's destination on first use, so this cannot wait for Open.
func init() { gologshim.SetDefaultHandler(calm{logging.SlogHandler()}) }

// calm lowers to debug level what libp2p calls an error in an ordinary shutdown.
type calm struct{ slog.Handler }

func (c calm) WithAttrs(attrs []slog.Attr) slog.Handler { return calm{c.Handler.WithAttrs(attrs)} }
func (c calm) WithGroup(name string) slog.Handler       { return calm{c.Handler.WithGroup(name)} }

func (c calm) Handle(ctx context.Context, r slog.Record) error {
	switch r.Message {
	case "error when shutting down connection", // the peer hung up first
		"swarm listener accept error": // closed while a peer dialled; a real failure is logged again
		if r.Level = slog.LevelDebug; !c.Enabled(ctx, r.Level) {
			return nil
		}
	}
	return c.Handler.Handle(ctx, r)
}
