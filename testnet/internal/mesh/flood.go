package mesh

import (
	"context"
	"errors"
	"io"
	"net"
)

// Flood sends all that one TCP connection can from one daemon's machine to another's,
// as iperf does, until ctx ends. It returns how many bytes arrived. The mesh must
// have Paths, and that between the two should have a Rate.
func (m *Mesh) Flood(ctx context.Context, from, to *Daemon) (bytes int64, err error) {
	if m.config.Paths == nil {
		return 0, errors.New("this mesh cannot be flooded: set Paths in its Config")
	}
	sender, receiver, err := connect(ctx, from, to)
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { receiver.Close() })()
	defer receiver.Close()
	defer sender.Close()
	if err := fillQueues(sender); err != nil {
		return 0, err
	}
	go func() {
		for chunk, err := make([]byte, 16<<10), error(nil); err == nil; {
			_, err = sender.Write(chunk)
		}
	}()
	if bytes, err = io.Copy(io.Discard, receiver); ctx.Err() != nil {
		return bytes, nil
	}
	return bytes, err
}

// connect returns the two ends of a TCP connection between two daemons' machines.
func connect(ctx context.Context, from, to *Daemon) (near, far net.Conn, err error) {
	var listener net.Listener
	if err := to.thread.do(func() (err error) {
		listener, err = net.Listen("tcp", to.ip+":0")
		return err
	}); err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if near, err = from.thread.dial(ctx, "tcp", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	if far, err = listener.Accept(); err != nil {
		return nil, nil, errors.Join(err, near.Close())
	}
	return near, far, nil
}
