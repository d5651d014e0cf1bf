package mesh

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
)

// reportIn is how long a daemon or a tab has for its part of a report. It may be frozen.
const reportIn = 10 * time.Second

// Report gathers what helps to explain a failure: each daemon's log, and its
// view of the mesh and of some topologies, and what each tab shows.
func (m *Mesh) Report(ctx context.Context, topologies ...string) string {
	ctx, cancel := context.WithTimeout(ctx, reportIn)
	defer cancel()
	commands := [][]string{{"events", "--follow=false"}, {"peers"}}
	for _, name := range topologies {
		commands = append(commands, []string{"status", name}, []string{"logs", "--follow=false", name})
	}
	commands = append(commands, []string{"doctor"}) // last, since it dials
	var tabs []*Tab
	for _, b := range m.Browsers {
		tabs = append(tabs, b.Tabs()...)
	}
	parts := make([]string, len(m.Daemons)+len(tabs))
	var group sync.WaitGroup
	for i, t := range tabs {
		group.Go(func() {
			text, err := t.Text(ctx, "body")
			if err != nil {
				text = err.Error()
			}
			parts[len(m.Daemons)+i] = fmt.Sprintf("=== %s\n%s\n", t.Name, strings.Join(strings.Fields(text), " "))
		})
	}
	for i, d := range m.Daemons {
		group.Go(func() {
			var part strings.Builder
			fmt.Fprintf(&part, "=== %s\n%s", d.Name, d.Log())
			for _, args := range commands {
				if !d.process.Load().running() {
					break
				}
				fmt.Fprintf(&part, "--- %s\n", args[0])
				if err := d.Stream(ctx, &part, args...); err != nil {
					fmt.Fprintln(&part, err)
				}
			}
			parts[i] = part.String()
		})
	}
	group.Wait()
	return strings.Join(parts, "\n")
}
