package opcua

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	keepAlive = 5 * time.Second // how often a server that has no changes says so
	lifetime  = time.Minute     // how long it keeps changes for a source that does not ask
	queueSize = 1000            // changes of each node that it is asked to keep
	perCall   = 100             // nodes in one request, which small controllers limit
)

type source struct {
	connector.Env
	dialer dialer
	nodes  []node
}

// NewSource returns a source that has not yet connected.
func NewSource(env connector.Env) (_ connector.Receiver, err error) {
	s := &source{Env: env}
	if json.Unmarshal([]byte(env.Option("nodes")), &s.nodes) != nil || len(s.nodes) == 0 || env.Spec.Every <= 0 {
		return nil, errors.New("its nodes are damaged; deploy it again")
	}
	s.dialer, err = newDialer(env, keepAlive+env.Spec.Every)
	return s, err
}

// Receive asks for one notification at a time, and only when it has room for it. The library's own
// loop would go on asking, and hold what comes in memory.
func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	client, err := s.dialer.dial(ctx)
	if err != nil {
		return err
	}
	defer hangUp(client)
	if err := s.subscribe(ctx, client); err != nil {
		return err
	}
	s.Health.OK("subscribed")
	row, request := newRow(s.nodes, s.Health), &ua.PublishRequest{}
	for {
		answer, err := call[*ua.PublishResponse](ctx, client, request)
		if err != nil {
			return fmt.Errorf("the subscription has ended: %w", err)
		}
		changes, err := changesIn(answer.NotificationMessage)
		if err != nil {
			return err
		}
		if request = (&ua.PublishRequest{}); len(changes) > 0 {
			request.SubscriptionAcknowledgements = []*ua.SubscriptionAcknowledgement{
				{SubscriptionID: answer.SubscriptionID, SequenceNumber: answer.NotificationMessage.SequenceNumber},
			}
		}
		for r := range row.apply(changes) {
			m := connector.Message{Records: []record.Record{r}}
			if err := record.Validate(r.Data); err != nil {
				m = s.Unreadable(fmt.Errorf("the nodes' values cannot be a record: %w", err), r.Data)
			}
			if err := queue.Put(ctx, m); err != nil {
				return err
			}
		}
	}
}

func call[R ua.Response](ctx context.Context, client *opcua.Client, request ua.Request) (answer R, _ error) {
	err := client.Send(ctx, request, func(response ua.Response) error {
		var ok bool
		if answer, ok = response.(R); !ok {
			return fmt.Errorf("the server answers with a %T", response)
		}
		return nil
	})
	return answer, err
}

// subscribe gives each node its index as its handle.
func (s *source) subscribe(ctx context.Context, client *opcua.Client) error {
	every := s.Spec.Every
	milliseconds, idle := every.Seconds()*1000, max(keepAlive/every, 1)
	subscription, err := call[*ua.CreateSubscriptionResponse](ctx, client, &ua.CreateSubscriptionRequest{
		RequestedPublishingInterval: milliseconds, PublishingEnabled: true,
		RequestedMaxKeepAliveCount: uint32(idle), RequestedLifetimeCount: uint32(max(lifetime/every, 3*idle)),
	})
	if err != nil {
		return fmt.Errorf("cannot subscribe: %w", err)
	}
	var items []*ua.MonitoredItemCreateRequest
	for i, n := range s.nodes {
		id, err := n.resolve(client.Namespaces())
		if err != nil {
			return fmt.Errorf("cannot subscribe to %s: %w", n.Name, err)
		}
		item := opcua.NewMonitoredItemCreateRequestWithDefaults(id, ua.AttributeIDValue, uint32(i))
		item.RequestedParameters.SamplingInterval, item.RequestedParameters.QueueSize = milliseconds, queueSize
		items = append(items, item)
	}
	for some := range slices.Chunk(items, perCall) {
		created, err := call[*ua.CreateMonitoredItemsResponse](ctx, client, &ua.CreateMonitoredItemsRequest{
			SubscriptionID: subscription.SubscriptionID, TimestampsToReturn: ua.TimestampsToReturnBoth, ItemsToCreate: some,
		})
		if err != nil {
			return fmt.Errorf("cannot subscribe: %w", err)
		}
		for i, result := range created.Results[:min(len(some), len(created.Results))] {
			if n := s.nodes[some[i].RequestedParameters.ClientHandle]; isBad(result.StatusCode) {
				return fmt.Errorf("cannot subscribe to %s (%s): %w", n.Name, n.ID, result.StatusCode)
			}
		}
	}
	return nil
}

// changesIn returns none for a message that only keeps the subscription alive.
func changesIn(m *ua.NotificationMessage) (changes []*ua.MonitoredItemNotification, _ error) {
	for _, data := range m.NotificationData {
		switch n := data.Value.(type) {
		case *ua.DataChangeNotification:
			changes = append(changes, n.MonitoredItems...)
		case *ua.StatusChangeNotification:
			return nil, fmt.Errorf("the subscription has ended: %w", n.Status)
		}
	}
	return changes, nil
}
