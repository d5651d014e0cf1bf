package state

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/backup"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

// pageIn is how long the keepers may take over one page.
const pageIn = time.Minute

// Backup implements api.Store. The topology runs on meanwhile.
func (s *Store) Backup(ctx context.Context, name string, w io.Writer) error {
	if err := access.MustBeAdmin(s.Mesh, "back a topology up"); err != nil {
		return err
	}
	if _, err := s.Control.Existing(ctx, name); err != nil {
		return err
	}
	reply, err := s.Control.Command(ctx, name, &wire.Command{})
	if err != nil {
		return err
	}
	requester := control.NewRequester[*wire.BackupPage](s.Control.Actors)
	defer requester.Close()
	keeper, id := wire.Address{Peer: reply.Status.Supervisor, Actor: wire.KeeperActor}, rand.Uint64()
	request := func(number uint64) *wire.ReadBackup {
		return &wire.ReadBackup{Incarnation: reply.Status.Incarnation, Backup: id, Number: number}
	}
	defer requester.Send(keeper, request(0))

	for number := uint64(1); ; number++ {
		patience := time.Second
		if number == 1 { // which is answered only once the keeper has saved its ledger
			patience = control.Poll
		}
		page, err := exchange(ctx, requester, number, patience, func() error {
			now, err := s.Control.Command(ctx, name, &wire.Command{Incarnation: reply.Status.Incarnation})
			if err == nil && now.Status.Term != reply.Status.Term {
				return api.Errorf(http.StatusServiceUnavailable, "%s has got another supervisor during the backup; try again", name)
			}
			requester.Send(keeper, request(number))
			return err
		})
		if err == nil && number == 1 {
			page, err = portable(page)
		}
		if err == nil {
			err = backup.Write(w, page)
		}
		if err != nil || page.Last {
			return err
		}
	}
}

// exchange calls send, ever more seldom, until the answer with a number comes. One without a number is a refusal.
func exchange[T interface{ GetNumber() uint64 }](ctx context.Context, r control.Requester[T], number uint64, patience time.Duration, send func() error) (answer T, err error) {
	for ; patience < pageIn; patience *= 2 {
		// Late answers to earlier requests are passed over.
		for err = send(); err == nil; {
			switch answer, err = r.Ask(ctx, patience, nil); {
			case err != nil:
			case answer.GetNumber() == number:
				return answer, nil
			case answer.GetNumber() == 0:
				return answer, api.Errorf(http.StatusServiceUnavailable, "the topology's keeper is busy with other backups, or has given this one up; try again")
			}
		}
		if !errors.Is(err, control.ErrNoAnswer) {
			break
		}
	}
	if errors.Is(err, control.ErrNoAnswer) {
		err = api.Errorf(http.StatusServiceUnavailable, "the topology's keepers do not answer, or their disks are full; see `wlsp2p status`")
	}
	return answer, err
}

// portable returns a first page without what names the members of this mesh, or says why there is nothing to back up.
func portable(first *wire.BackupPage) (*wire.BackupPage, error) {
	head := proto.CloneOf(first.Head) // a keeper on this daemon shares its pages
	g, err := plan.Read(head.GetDeploy())
	switch {
	case err != nil:
		return nil, err
	case head.State.Over():
		return nil, api.Errorf(http.StatusConflict, "%s is %s, and has no state left to back up", head.Name, head.State.Word())
	case head.Restoring:
		return nil, api.Errorf(http.StatusConflict, "%s cannot be backed up: %s", head.Name, head.Reason)
	case g.Topology.Exposed():
		return nil, api.Errorf(http.StatusConflict, "%s was stored with secrets written out, which have yet to be taken out; deploy its file again first", head.Name)
	}
	head.Deploy, head.Keepers = &wire.Signed{Payload: head.Deploy.Payload}, nil
	return &wire.BackupPage{Number: 1, Head: head, Code: first.Code}, nil
}
