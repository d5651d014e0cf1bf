package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p"
)

const (
	receiverCommand = "receive-mail" // the first argument of the second process
	mailbox         = "bench"

	mailMessages = 2000
	mailEvery    = time.Millisecond // so that no two share a write
)

// paperCosts is Table 3 of the paper that docs/performance.md cites, in microseconds.
var paperCosts = []struct{ bytes, send, receive int }{{125, 84, 154}, {1250, 90, 194}, {12500, 124, 327}}

// A courier sends batches to an actor in another process.
type courier struct {
	system   *actor.ActorSystem
	to       *actor.PID
	receiver proc
	reports  *bufio.Reader // the receiver's standard output
}

// A mailCost is in microseconds a message.
type mailCost struct{ send, receive, delay float64 }

// mail measures the path that batches take between daemons, from one actor's Send to another's Receive.
func (s *session) mail(ctx context.Context) (err error) {
	if err := needProc(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, meshTime)
	defer cancel()
	dir, err := os.MkdirTemp(s.dir, "sender")
	if err != nil {
		return err
	}
	m, err := p2p.Open(ctx, p2p.Config{Dir: dir, Name: "sender", Listen: "127.0.0.1"})
	if err != nil {
		return err
	}
	defer m.Close()
	invite, errInvite := m.Invite(wire.Role_ROLE_HOST, time.Minute, nil)
	self, errSelf := os.Executable()
	if err := errors.Join(errInvite, errSelf); err != nil {
		return err
	}
	receiver := s.command(ctx, self, receiverCommand, dir+"-receiver", invite)
	receiver.Stderr = os.Stderr
	leash, errIn := receiver.StdinPipe()
	out, errOut := receiver.StdoutPipe()
	if err := errors.Join(errIn, errOut, receiver.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, leash.Close(), receiver.Wait()) }()

	c := courier{m.Attach(mailbox), actor.NewPID("", mailbox), proc(receiver.Process.Pid), bufio.NewReader(out)}
	if _, err := fmt.Fscanln(c.reports, &c.to.Address); err != nil {
		return fmt.Errorf("the receiver has not joined: %w", err)
	}
	return c.printCosts()
}

func (c courier) printCosts() error {
	if _, err := c.send(1); err != nil { // new links are measured, and streams opened
		return err
	}
	pacing, err := c.send(0)
	if err != nil {
		return err
	}
	header("Bytes", "Send, CPU µs", "Receive, CPU µs", "One way, median µs", "The paper's send, µs", "The paper's receive, µs")
	for _, paper := range paperCosts {
		spent, err := c.send(paper.bytes)
		if err != nil {
			return err
		}
		row(count(paper.bytes), fixed(spent.send-pacing.send, 0), fixed(spent.receive-pacing.receive, 0), fixed(spent.delay, 0),
			count(paper.send), count(paper.receive))
	}
	return nil
}

// send sends batches of one record of the given size. With size 0 it only keeps
// their pace, which shows what the processes use without them.
func (c courier) send(size int) (spent mailCost, err error) {
	procs := []proc{proc(os.Getpid()), c.receiver}
	batch := &wire.Batch{Lane: "flights", Records: &wire.Records{Data: make([]byte, size), Sizes: []uint32{uint32(size)}}}
	before, want := each(procs, proc.cpu), 0
	for range mailMessages {
		if size > 0 {
			batch.From = uint64(time.Now().UnixNano())
			c.system.Root.Send(c.to, batch)
			want++
		}
		time.Sleep(mailEvery)
	}
	after := each(procs, proc.cpu)
	c.system.Root.Send(c.to, &wire.Batch{End: true})
	var got int
	if _, err := fmt.Fscanln(c.reports, &got, &spent.delay); err != nil || got != want {
		return spent, errors.Join(fmt.Errorf("%d of %d messages have come", got, want), err)
	}
	spent.send, spent.receive = (after[0]-before[0])*1e6/mailMessages, (after[1]-before[1])*1e6/mailMessages
	return spent, nil
}

// receiveMail is the second process. It prints its id, and after each run of batches
// their number and median delay. It ends with its standard input.
func receiveMail(dir, invite string) error {
	m, err := p2p.Open(context.Background(), p2p.Config{Dir: dir, Name: "receiver", Listen: "127.0.0.1", Invite: invite})
	if err != nil {
		return err
	}
	defer m.Close()
	var delays []float64
	if _, err := m.Attach(mailbox).Root.SpawnNamed(actor.PropsFromFunc(func(c actor.Context) {
		switch batch, ok := c.Message().(*wire.Batch); {
		case ok && batch.End:
			fmt.Println(len(delays), median(delays))
			delays = delays[:0]
		case ok:
			delays = append(delays, float64(time.Now().UnixNano()-int64(batch.From))/1e3)
		}
	}), mailbox); err != nil {
		return err
	}
	fmt.Println(m.Self().Id)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
