package socket

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	// maxMessage bounds what one connection holds.
	maxMessage = 1 << 20
	// joinWait is how long the last record of `multiline` waits for more of its lines.
	joinWait = time.Second
)

// readStream takes the messages of a connection until that ends, and closes it.
func (s *source) readStream(ctx context.Context, queue *connector.Queue, conn net.Conn) error {
	defer closing(ctx, conn)()
	if secure, ok := conn.(*tls.Conn); ok {
		patience, cancel := context.WithTimeout(ctx, connectWithin)
		defer cancel()
		if err := secure.HandshakeContext(patience); err != nil {
			return err
		}
	}
	from, frames := senderOf(conn.RemoteAddr()), &framer{format: s.Spec.Format}
	lines := &joiner{take: func(message []byte) { _ = s.take(ctx, queue, from, message) }} // which fails only with ctx
	defer lines.flush()
	scanner := bufio.NewScanner(conn)
	scanner.Buffer(nil, 2*maxMessage)
	scanner.Split(frames.split)
	for scanner.Scan() && ctx.Err() == nil {
		switch message := scanner.Bytes(); {
		case frames.tooLong:
			lines.flush()
			err := fmt.Errorf("a message from %s is beyond the limit of %d MiB", from.address, maxMessage>>20)
			_ = queue.Put(ctx, s.Oversized(err, message, from.meta)) // likewise
		case s.start != nil:
			lines.add(message, s.start.Match(message))
		case s.Spec.Format == topology.FormatLines && len(message) == 0:
			lines.take([]byte("\n"))
		case !isBlank(message) || s.Spec.Format == topology.FormatText || s.Spec.Format == topology.FormatBinary || s.Spec.Format == topology.FormatLines:
			lines.take(message)
		}
	}
	return scanner.Err()
}

func isBlank(message []byte) bool { return len(bytes.Trim(message, " \t\r\n\x00")) == 0 }

// A framer divides a stream into messages. Of one that is too long it gives the start, and passes over the rest.
type framer struct {
	format  string
	tooLong bool // the last message was

	skipLine  bool
	skipBytes int
}

func (f *framer) split(data []byte, atEOF bool) (advance int, message []byte, _ error) {
	if f.format == topology.FormatBinary && len(data) > 0 {
		return len(data), data, nil
	}
	skipped := min(f.skipBytes, len(data))
	if f.skipBytes -= skipped; f.skipLine {
		end := f.lineEnd(data)
		if f.skipLine, skipped = end < 0, end+1; f.skipLine {
			skipped = len(data)
		}
	}
	if skipped == len(data) {
		return skipped, nil, nil
	}
	advance, message = f.next(data[skipped:], atEOF)
	return skipped + advance, message, nil
}

func (f *framer) next(data []byte, atEOF bool) (advance int, message []byte) {
	if start, size := f.counted(data); start > 0 {
		have := min(len(data)-start, size, maxMessage)
		if have < min(size, maxMessage) && !atEOF {
			return 0, nil
		}
		f.tooLong, f.skipBytes = size > maxMessage, size-have
		return start + have, data[start : start+have]
	}
	end := f.lineEnd(data[:min(len(data), maxMessage+1)])
	switch f.tooLong = end < 0 && len(data) > maxMessage; {
	case end >= 0:
		return end + 1, bytes.TrimSuffix(data[:end], []byte("\r"))
	case f.tooLong:
		f.skipLine = true
		return maxMessage, data[:maxMessage]
	case atEOF:
		return len(data), data
	}
	return 0, nil
}

// counted returns where a syslog message starts and how long it is, if its length comes first, as in RFC 6587.
func (f *framer) counted(data []byte) (start, size int) {
	const longest = len("999999999 <")
	digits, _, found := bytes.Cut(data[:min(len(data), longest)], []byte(" <"))
	if f.format != formatSyslog || !found {
		return 0, 0
	}
	n, err := strconv.ParseUint(string(digits), 10, 31)
	if err != nil || n == 0 {
		return 0, 0
	}
	return len(digits) + 1, int(n)
}

// lineEnd also takes the NUL with which some senders end a syslog message.
func (f *framer) lineEnd(data []byte) int {
	if f.format == formatSyslog {
		return slices.IndexFunc(data, func(c byte) bool { return c == '\n' || c == 0 })
	}
	return bytes.IndexByte(data, '\n')
}

// A joiner gathers the lines of one record from a connection.
type joiner struct {
	take func([]byte)

	mu    sync.Mutex
	held  []byte
	timer *time.Timer
}

func (j *joiner) add(line []byte, starts bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if starts || len(j.held)+len(line) > maxMessage {
		j.release()
	}
	if j.held = append(append(j.held, line...), '\n'); j.timer == nil {
		j.timer = time.AfterFunc(joinWait, j.flush)
	}
	j.timer.Reset(joinWait)
}

func (j *joiner) flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.release()
}

func (j *joiner) release() {
	if len(j.held) > 0 {
		j.timer.Stop()
		j.take(j.held)
		j.held = j.held[:0]
	}
}
