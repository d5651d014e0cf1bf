package mqtt

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

// A link is one connection to a broker.
type link struct {
	net.Conn
	sync.Mutex // which paho holds to write a packet

	broker *broker
	client *paho.Client
	reader *bufio.Reader
	v311   bool // the broker has only that version

	// take gets each message, in the goroutine that reads. So while it waits, the socket is
	// not read, and that is what bounds our memory: QoS 0 has no window, and Mosquitto 2.0.11
	// overruns its window once it has an acknowledgement.
	take  func(*packets.Publish)
	dense func() bool // whether messages pour in; nil for a sink
	left  int         // the bytes of a packet that the client has yet to read

	alive context.Context // its cause says how the link was lost
	end   context.CancelCauseFunc
}

const readBuffer = 32 << 10

func newLink(b *broker, conn net.Conn, v311 bool) *link {
	l := &link{broker: b, v311: v311}
	if _, plain := conn.(*net.TCPConn); plain {
		conn = &dozer{Conn: conn, link: l}
	}
	if v311 {
		conn = newV311Conn(conn)
	}
	l.Conn, l.reader = conn, bufio.NewReaderSize(socket{conn}, readBuffer)
	l.alive, l.end = context.WithCancelCause(context.Background())
	return l
}

// Read gives the client all packets but the messages, which it would only copy and queue.
func (l *link) Read(p []byte) (int, error) {
	for l.left == 0 {
		if err := l.nextPacket(); err != nil {
			return 0, err
		}
	}
	n, err := l.reader.Read(p[:min(len(p), l.left)])
	l.left -= n
	return n, err
}

func (l *link) nextPacket() error {
	head, err := l.reader.Peek(2)
	for err == nil && packetSize(head) == 0 {
		if head, err = l.reader.Peek(len(head) + 1); len(head) > maxHead {
			err = errors.New("it does not speak MQTT")
		}
	}
	switch {
	case err != nil:
	case head[0]>>4 == packets.PUBLISH && l.take != nil:
		var packet *packets.ControlPacket
		if packet, err = packets.ReadPacket(l.reader); err == nil {
			l.take(packet.Content.(*packets.Publish))
		}
	default:
		l.left = packetSize(head)
	}
	return err
}

// maxHead is the most bytes of a packet's type and length.
const maxHead = 5

// packetSize returns the bytes in the packet that starts with head, or 0 if that is too short to tell.
func packetSize(head []byte) int {
	if len(head) < 2 {
		return 0
	}
	length, n := binary.Uvarint(head[1:min(len(head), maxHead)])
	if n <= 0 {
		return 0
	}
	return 1 + n + int(length)
}

// A socket counts a broker's silence only while we listen. Under backpressure
// its answers to our pings lie unread, behind messages.
type socket struct{ net.Conn }

func (s socket) Read(p []byte) (int, error) {
	if err := s.SetReadDeadline(time.Now().Add(2 * keepAlive)); err != nil {
		return 0, err
	}
	return s.Conn.Read(p)
}

// A dozer waits a millisecond once it has emptied its socket, while messages pour in. A broker
// writes each by itself, and would otherwise wake us for each.
type dozer struct {
	net.Conn
	link    *link
	emptied bool
}

func (d *dozer) Read(p []byte) (int, error) {
	if d.emptied && d.link.dense != nil && d.link.dense() {
		time.Sleep(time.Millisecond)
	}
	n, err := d.Conn.Read(p)
	d.emptied = n < len(p)
	return n, err
}

// A pinger leaves it to the socket to miss the answers.
type pinger struct{ paho.Pinger }

func (pinger) Run(ctx context.Context, conn net.Conn, seconds uint16) error {
	every := keepAlive
	if seconds > 0 { // the broker may ask for less
		every = min(every, time.Duration(seconds)*time.Second)
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
		if _, err := packets.NewControlPacket(packets.PINGREQ).WriteTo(conn); err != nil {
			return err
		}
	}
}

// send writes packets in one system call.
func (l *link) send(all ...io.WriterTo) error {
	var buffer bytes.Buffer
	for _, packet := range all {
		if _, err := packet.WriteTo(&buffer); err != nil {
			return err
		}
	}
	l.Lock()
	defer l.Unlock()
	if _, err := buffer.WriteTo(l.Conn); err != nil {
		l.fail(err)
		return context.Cause(l.alive)
	}
	return nil
}

func (l *link) fail(err error) {
	l.end(fmt.Errorf("lost the connection to the broker at %s: %w", l.broker.addr, err))
}

// hangUp returns once the client has stopped.
func (l *link) hangUp() {
	l.fail(net.ErrClosed)
	_ = l.SetWriteDeadline(time.Now().Add(time.Second)) // neither matters if the link is dead
	_ = l.client.Disconnect(&paho.Disconnect{})
}
