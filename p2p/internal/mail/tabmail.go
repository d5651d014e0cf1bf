package mail

// The boundary between tabs and daemons. Anybody who has seen a link can run a tab,
// or a program that poses as one, so nothing that it sends is taken on trust.

import (
	"bufio"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

// The types of tabs' mail, as in browser/src/mail.ts.
var (
	fromTabs    = names(&wire.Ack{}, &wire.Batch{}, &wire.Probe{}, &wire.Receipt{}, &wire.Sample{}, &wire.Timing{})
	fromDaemons = names(&wire.TabAssign{}, &wire.Committed{}, &wire.Dismiss{}, &wire.Fenced{}, &wire.Grant{}, &wire.Page{}, &wire.Showing{}, &wire.Tap{})
	toDaemons   = names(&wire.Claim{}, &wire.Commit{}, &wire.Hosting{}, &wire.Load{}, &wire.Logs{}, &wire.Report{}, &wire.Watch{})
	betweenTabs = names(&wire.Signal{})
)

func names(messages ...proto.Message) (list []string) {
	for _, m := range messages {
		list = append(list, string(proto.MessageName(m)))
	}
	return list
}

// allowed reports whether mail of a type may go from a tab, to one, or both.
func allowed(name string, fromTab, toTab bool) bool {
	others := betweenTabs
	if !fromTab {
		others = fromDaemons
	} else if !toTab {
		others = toDaemons
	}
	return slices.Contains(fromTabs, name) || slices.Contains(others, name)
}

const (
	maxFromTab        = 48 << 20 // bytes of one message
	maxControlFromTab = 4 << 20

	// A tab's mail is read no faster than this weight a second, in which each
	// message counts for at least minWeight: 128 MB, or 32,000 messages.
	weightRate = 128 << 20
	minWeight  = 4 << 10

	// Messages above this weight are decoded one at a time, whichever tabs sent them.
	heavy = 16 << 20
)

// A quota is what one tab's link may use.
type quota struct {
	streams atomic.Int32 // opened so far; a tab keeps its three
	weight  *rate.Limiter
}

func newQuota() *quota { return &quota{weight: rate.NewLimiter(weightRate, maxWeight)} }

// readFromTab returns a tab's next message, checked. It is nil if tabs may not send
// its type.
func (s *Service) readFromTab(c *conn, in *bufio.Reader) (*wire.MailHeader, proto.Message, error) {
	header := new(wire.MailHeader)
	if err := frame.Read(in, maxHeader/2, header); err != nil { // a carrier adds to it
		return nil, nil, err
	}
	if header.From != "" || header.FromTab {
		return nil, nil, fmt.Errorf("%w: a tab speaks only for itself", frame.ErrMalformed)
	}
	var m proto.Message
	if allowed(header.Type, true, false) || allowed(header.Type, true, true) {
		m = frame.New(header.Type)
	}
	limit := maxFromTab
	if wire.ClassOf(m) == wire.ClassControl {
		limit = maxControlFromTab
	}
	data, err := frame.ReadBytes(in, limit)
	if err != nil {
		return nil, nil, err
	}
	defer frame.Release(data)
	weight := len(data)
	if m != nil {
		if weight, err = weigh(data, m.ProtoReflect().Descriptor()); err != nil {
			return nil, nil, fmt.Errorf("%w: %s: %w", frame.ErrMalformed, header.Type, err)
		}
	}
	if err := c.quota.weight.WaitN(c.link.Context(), max(weight, minWeight)); err != nil || m == nil {
		return header, nil, err
	}
	if weight > heavy {
		s.unpacking.Lock()
		defer s.unpacking.Unlock()
	}
	if err := decode(data, m); err != nil {
		return nil, nil, fmt.Errorf("%w: %s: %w", frame.ErrMalformed, header.Type, err)
	}
	return header, m, nil
}
