package connector_test

import (
	"context"
	"fmt"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
)

// ticks is a source: `{type: ticks, every: 1s}` gives the time once a second.
var ticks = connector.Definition{
	Type: "ticks", Doc: "Gives the time.",
	Keys: []connector.Key{{Name: "every", Type: connector.Duration, Default: "1s", Doc: "The time between records"}},
	NewReceiver: func(env connector.Env) (connector.Receiver, error) {
		every, err := time.ParseDuration(env.Option("every"))
		return connector.ReceiverFunc(func(ctx context.Context, queue *connector.Queue) error {
			env.Health.OK("ticking")
			for tick := time.Tick(every); ; {
				select {
				case <-ctx.Done():
					return ctx.Err()
				case now := <-tick:
					_ = queue.Take(ctx, "clock", fmt.Appendf(nil, `{"at":%d}`, now.UnixMilli()), nil) // fails only if ctx has ended
				}
			}
		}), err
	},
}

// printer is a sink: `{type: print, prefix: "> "}`.
var printer = connector.Definition{
	Type: "print", Doc: "Prints each record.",
	Keys: []connector.Key{{Name: "prefix", Required: true, Doc: "What starts each line"}},
	NewSender: func(env connector.Env) (connector.Sender, error) {
		return connector.SenderFunc(func(_ context.Context, item connector.Item) error {
			_, err := fmt.Printf("%s%s\n", env.Option("prefix"), item.Data)
			return err
		}), nil
	},
}

func Example() {
	registry := &connector.Registry{} // or node.Connectors(), to have the built-in ones too
	fmt.Println(registry.Register(ticks, printer))
	fmt.Println(registry.Register(ticks))
	// Output:
	// <nil>
	// cannot register the connector "ticks": there is a source of that type already
}
