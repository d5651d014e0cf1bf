package airports

// Figure 10: how long it takes to deploy a graph, and to change it.

import (
	"context"
	"errors"
	"fmt"
	"os"
)

const repeats = 3

// A Timing is of a graph that spans so many daemons.
type Timing struct {
	Nodes   int       `json:"nodes"`
	Deploys []float64 `json:"deploys"`
	Moves   []float64 `json:"moves"` // of one operator
}

func (s *study) timeDeploys(ctx context.Context) (took []float64, err error) {
	fmt.Fprintln(os.Stderr, "Timing deploys and moves.")
	for i := range repeats {
		name := fmt.Sprint("display-", i)
		deploy, err1 := s.deploy(ctx, name, "ranking", s.display(name, length))
		_, err2 := s.home.Run(ctx, "remove", "--now", "--force", name)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		took = append(took, deploy)
	}
	return took, nil
}

func (s *study) timeChains(ctx context.Context) (all []Timing, err error) {
	for nodes := 3; nodes < daemons; nodes += 3 {
		t := Timing{Nodes: nodes}
		for i := range repeats {
			deploy, move, err := s.timeChain(ctx, fmt.Sprintf("chain-%d-%d", nodes, i), nodes)
			if err != nil {
				return nil, err
			}
			t.Deploys, t.Moves = append(t.Deploys, deploy), append(t.Moves, move)
		}
		all = append(all, t)
	}
	return all, nil
}

// timeChain deploys a chain with each of its operators on a daemon of its own, and moves one.
func (s *study) timeChain(ctx context.Context, name string, nodes int) (deploy, move float64, err error) {
	const pass, moved = "export default (r) => r;", "op2"
	operators, last := object{"op1": feed{"flights", "d1", 10}.source(length)}, "op1"
	for n := 2; n < nodes; n++ {
		next, place := fmt.Sprint("op", n), on(fmt.Sprint("d", n))
		if next == moved {
			place = on("d2", "d12")
		}
		operators[next], last = object{"from": last, "code": pass, "place": place}, next
	}
	operators["display"] = s.sink(name, last)
	if deploy, err = s.deploy(ctx, name, "manual", operators); err != nil {
		return 0, 0, err
	}
	status, err := s.home.Status(ctx, name)
	if err != nil {
		return 0, 0, err
	}
	other := map[string]string{"d2": "d12", "d12": "d2"}[host(status, moved)]
	if move, err = s.time(ctx, "migrate", name+"/"+moved, other); err == nil {
		_, err = s.home.Run(ctx, "remove", "--now", "--force", name)
	}
	return deploy, move, err
}
