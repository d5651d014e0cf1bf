package mail

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/libp2p/go-libp2p/core/network"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
)

const maxHeader = 4 << 10 // bytes

func (s *Service) receive(l *link.Link, stream network.Stream) {
	if !s.carriesMail(l.Role, l.Tab) {
		return
	}
	from := l.Peer.String()
	in := bufio.NewReaderSize(l.Reader(stream), coalesce)
	read := read
	if l.Tab {
		c := s.connTo(from)
		if c == nil || c.link != l {
			return
		}
		if c.quota.streams.Add(1) > int32(classes) {
			log.Infow("dropping the connection of a tab that opened too many streams", "peer", l.Peer)
			l.Close()
			return
		}
		read = func(in *bufio.Reader) (*wire.MailHeader, proto.Message, error) { return s.readFromTab(c, in) }
	}
	for {
		header, m, err := read(in)
		if errors.Is(err, frame.ErrMalformed) {
			log.Warnw("dropping the connection of a peer that sent bad mail", "peer", l.Peer, "err", err)
			l.Close()
		}
		if err != nil || l.Context().Err() != nil {
			return
		}
		if m == nil {
			log.Debugw("dropped a message of an unknown or forbidden type", "type", header.Type, "peer", l.Peer)
			continue
		}
		switch {
		case l.Tab:
			s.takeFromTab(from, header, m)
		case header.To != "" || header.From != "":
			s.takeCarried(from, header, m)
		default:
			// The sender's address comes from the link, never from the message.
			s.deliver(header.Target, actor.NewPID(from, header.Sender), m)
		}
	}
}

// read returns a daemon's next message, which is nil if its type is unknown.
func read(in *bufio.Reader) (*wire.MailHeader, proto.Message, error) {
	header, m, err := readFrames(in)
	compressed, ok := m.(*wire.Compressed)
	if err != nil || !ok {
		return header, m, err
	}
	frames, err := decompress(compressed)
	if err == nil {
		header, m, err = readFrames(bufio.NewReaderSize(bytes.NewReader(frames), 0))
	}
	if err != nil {
		err = fmt.Errorf("%w: compressed mail: %w", frame.ErrMalformed, err)
	}
	return header, m, err
}

func readFrames(in *bufio.Reader) (*wire.MailHeader, proto.Message, error) {
	header := new(wire.MailHeader)
	if err := frame.Read(in, maxHeader, header); err != nil {
		return nil, nil, err
	}
	m := frame.New(header.Type)
	return header, m, frame.Read(in, wire.MaxMessage, m)
}

// deliver hands m to a local actor or future, if there is one of that name.
func (s *Service) deliver(name string, sender *actor.PID, m proto.Message) {
	if isSystem(m) {
		log.Debugw("dropped a system message from another peer", "type", proto.MessageName(m), "from", sender)
		return
	}
	// These two are the system's own processes, and would lose the sender.
	if p, ok := s.System.ProcessRegistry.GetLocal(name); ok && name != "eventstream" && name != "deadletter" {
		p.SendUserMessage(s.System.NewLocalPID(name), &actor.MessageEnvelope{Message: m, Sender: sender})
	}
}
