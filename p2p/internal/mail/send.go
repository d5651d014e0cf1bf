package mail

import (
	"bufio"
	"io"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

const (
	maxQueued = 128 << 20 // bytes of buffers; they are at most twice what they hold

	// Mail to or from a tab is dropped once this much waits. There may be many tabs,
	// and they must leave room for the daemons' own.
	maxTabQueued = 32 << 20

	// tabWriteTimeout is how long a tab may take to read one message.
	tabWriteTimeout = 2 * time.Minute

	// Messages that wait together share a write of up to this many bytes. Larger
	// ones bypass the buffer.
	coalesce = 32 << 10
)

// A queue holds encoded messages until their stream has taken them.
type queue struct {
	ready chan struct{}
	start sync.Once // of its writer: most links never carry most classes

	mu      sync.Mutex
	waiting [][]byte
	bytes   int // waiting or being written
}

// push adds buf, unless that would overfill a queue that holds something.
func (q *queue) push(buf []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes > 0 && q.bytes+cap(buf) > maxQueued {
		return false
	}
	q.waiting = append(q.waiting, buf)
	q.bytes += cap(buf)
	select {
	case q.ready <- struct{}{}:
	default:
	}
	return true
}

func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}

// take returns all that waits, and reuses spare for what comes next.
func (q *queue) take(spare [][]byte) [][]byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.waiting
	q.waiting = spare[:0]
	return taken
}

func (q *queue) release(buf []byte) {
	q.mu.Lock()
	q.bytes -= cap(buf)
	q.mu.Unlock()
	frame.Release(buf)
}

// send queues m, or else drops it, and fills in the header's type. It encodes m in the
// caller's goroutine, so that the caller may change m afterwards.
func (c *conn) send(header *wire.MailHeader, m proto.Message) {
	if header.Target == "" { // a reply to a message that had no sending actor
		return
	}
	header.Type = string(proto.MessageName(m))
	class := wire.ClassOf(m)
	q := &c.queues[class]
	toTab := c.tab || header.To != ""
	if toTab && !allowed(header.Type, header.FromTab, true) {
		log.Debugw("dropped a message that no tab may get", "type", header.Type)
		return
	}
	if (toTab || header.FromTab) && q.size() >= maxTabQueued {
		log.Debugw("dropped a tab's message from a full queue", "type", header.Type, "peer", c.address)
		return
	}
	if proto.Size(header) > maxHeader || proto.Size(m) > wire.MaxMessage {
		log.Errorw("dropped a message that is too large to send", "type", header.Type, "bytes", proto.Size(m))
		return
	}
	buf, err := frame.Encode(header, m)
	if err != nil {
		log.Errorw("dropped a message that cannot be encoded", "type", header.Type, "err", err)
		return
	}
	if !q.push(buf) {
		log.Debugw("dropped a message from a full queue", "type", header.Type, "peer", c.address)
		frame.Release(buf)
		return
	}
	q.start.Do(func() {
		go func() {
			if <-c.dialled; c.link == nil {
				return
			}
			// A new stream could overtake what the old one still holds, so the link goes too.
			if err := c.write(q, class); err != nil && c.link.Context().Err() == nil {
				log.Debugw("cannot send mail", "peer", c.address, "err", err)
				c.link.Close()
			}
		}()
	})
}

// write empties q into a stream of its own, until the link ends.
func (c *conn) write(q *queue, class wire.Class) error {
	s, err := c.link.NewStream(mailProtocol)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(s, coalesce)
	var batch [][]byte
	for {
		select {
		case <-q.ready:
		case <-c.link.Context().Done():
			return nil
		}
		if batch = q.take(batch); class != wire.ClassControl {
			c.link.Work()
		}
		for _, buf := range batch {
			if c.link.Tab {
				_ = s.SetWriteDeadline(time.Now().Add(tabWriteTimeout))
			}
			if err := c.writeMessage(w, buf, class); err != nil {
				return err
			}
			q.release(buf)
		}
		clear(batch)
		if err := w.Flush(); err != nil {
			return err
		}
	}
}

// writeMessage writes the frames of one message. It compresses a daemon's ledger mail, since all
// of a topology's passes the link of its leading keeper, and most of it twice more.
func (c *conn) writeMessage(w io.Writer, frames []byte, class wire.Class) error {
	if class == wire.ClassLedger && !c.tab && len(frames) >= minCompressed {
		if m := compress(frames, c.link.Fast()); proto.Size(m)+proto.Size(compressedHeader) < len(frames) {
			return frame.Write(w, compressedHeader, m)
		}
	}
	_, err := w.Write(frames)
	return err
}
