package mqtt

import (
	"bufio"
	"bytes"
	"context"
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
	paused sync.Mutex // held to keep the socket from being read

	alive context.Context // its cause says how the link was lost
	end   context.CancelCauseFunc
}

func newLink(b *broker, conn net.Conn) *link {
	l := &link{Conn: conn, broker: b}
	l.reader = bufio.NewReaderSize(socket{l}, 32<<10)
	l.alive, l.end = context.WithCancelCause(context.Background())
	return l
}

func (l *link) Read(p []byte) (int, error) { return l.reader.Read(p) }

// A socket counts a broker's silence only while we listen. Under backpressure
// its answers to our pings lie unread, behind messages.
type socket struct{ *link }

func (s socket) Read(p []byte) (int, error) {
	s.paused.Lock()
	err := s.SetReadDeadline(time.Now().Add(2 * keepAlive))
	s.paused.Unlock()
	if err != nil {
		return 0, err
	}
	return s.Conn.Read(p)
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
	if len(all) == 0 {
		return nil
	}
	var buffer bytes.Buffer
	for _, packet := range all {
		if _, err := packet.WriteTo(&buffer); err != nil {
			return err
		}
	}
	l.Lock()
	defer l.Unlock()
	if _, err := l.Write(buffer.Bytes()); err != nil {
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
