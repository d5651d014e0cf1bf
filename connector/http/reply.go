package http

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A source with `reply: true` holds each request open, and puts a random id for it into its record's
// meta. The record goes through the topology like any other. The reply sink runs on the source's
// daemon, finds the request by that id, and answers it.

// requestMember is the member of a meta that has the id.
const requestMember = "request"

// A response is what a request is answered with.
type response struct {
	status  int
	headers map[string]string
	body    []byte
}

// openRequests are those that await a reply, on one daemon. Each has a connection, which bounds their number.
type openRequests struct{ byID sync.Map }

// open returns a new request's id, and where its reply will come. It must be closed.
func (o *openRequests) open() (id string, reply <-chan response) {
	id, replies := rand.Text(), make(chan response, 1)
	o.byID.Store(id, replies)
	return id, replies
}

func (o *openRequests) close(id string) { o.byID.Delete(id) }

// answer does nothing if the request has been answered, or its sender has gone.
func (o *openRequests) answer(id string, r response) {
	if replies, ok := o.byID.LoadAndDelete(id); ok {
		replies.(chan response) <- r
	}
}

var errNoRequest = errors.New("the record does not come from a request to an http source with `reply: true`")

// newReplySink returns a sink that answers with the first record that it gets of each request.
func (o *openRequests) newReplySink(env connector.Env) (connector.Sender, error) {
	message, request := newMessage(env.Spec), template.ParseField("META('"+requestMember+"')")
	return connector.SenderFunc(func(_ context.Context, item connector.Item) error {
		id, err := request.Value(item.Record)
		if err != nil {
			return connector.Rejected(errNoRequest)
		}
		var r response
		if r.status, err = statusOf(env.Spec, item); err == nil {
			r.headers, r.body, err = message.of(item)
		}
		if err != nil { // or its sender would wait in vain
			r = refusal(http.StatusInternalServerError, errors.New("the reply cannot be made; see the topology's rejects"))
		}
		o.answer(id.Text(), r)
		return err
	}), nil
}

const leastStatus, mostStatus = 200, 599

func statusOf(spec *connector.Settings, item connector.Item) (int, error) {
	text := cmp.Or(spec.Option("status"), "200")
	if field := spec.Option("status_from"); field != "" {
		if value, err := template.ParseField(field).Value(item.Record); err == nil && string(value) != "null" {
			text = value.Text()
		}
	}
	status, err := strconv.Atoi(text)
	if err != nil || status < leastStatus || status > mostStatus {
		return 0, connector.Rejected(fmt.Errorf("%s is not a status from %d to %d", connector.Quote(text), leastStatus, mostStatus))
	}
	return status, nil
}
