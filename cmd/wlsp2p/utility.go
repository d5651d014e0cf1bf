package main

// How `status` and `explain` show utility.

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func printUtility(u *api.UtilityDetail) {
	if u == nil {
		return
	}
	fmt.Println(printable(fmt.Sprintf("\nIts utility is %.3g, and the best known is %.3g.\n%s", u.Now, u.Best, u.Why)))
	for _, relay := range u.Relays {
		fmt.Println(printable("The " + relay + "."))
	}
}

func explainUtility(u *api.UtilityDetail) {
	if printUtility(u); u == nil {
		return
	}
	delay := fmt.Sprintf("%.1f ms", u.DelayMs)
	if u.HorizonMs > 0 {
		delay += fmt.Sprintf(", of %.0f at which it is worth nothing", u.HorizonMs)
	}
	rows := [][]string{
		{"priority", fmt.Sprintf("%g, by %s", u.Priority, u.PriorityCause)},
		{"delay", delay},
		{"path", strings.Join(u.Path, " > ")},
		{"capacity", fmt.Sprintf("%.0f%% of the bandwidth and %.0f%% of the CPU that it needs", 100*u.Bandwidth, 100*u.CPU)},
	}
	for _, move := range u.Moves {
		rows = append(rows, []string{"the best moves", move})
	}
	for _, b := range u.Budgets {
		rows = append(rows, []string{"budget", fmt.Sprintf("%s has used %.3g of %.3g %s, for %s", b.Coordinator, b.Used, b.Allowed, b.Unit, strings.Join(b.Operators, ", "))})
	}
	fmt.Println()
	table(rows)
}

// describeLoad says how an operator is doing, to follow its name.
func describeLoad(op api.ExplainedOperator) string {
	var facts []string
	if op.Busy >= 0.005 {
		facts = append(facts, fmt.Sprintf("is %.0f%% busy", 100*op.Busy))
	}
	switch p := op.Profile; {
	case p == nil:
	case len(op.From) == 0:
		facts = append(facts, fmt.Sprintf("gives %s records a second", roundRate(p.Rate)))
	default:
		facts = append(facts, fmt.Sprintf("takes %s records a second at %.0f µs each", roundRate(p.Rate), p.CostUs))
		if p.Ratio > 0 {
			facts = append(facts, fmt.Sprintf("emits %.2g bytes for each one", p.Ratio))
		}
	}
	return strings.Join(facts, ", ")
}

// roundRate writes a measured rate as a whole number, or with two digits if it is small.
func roundRate(rate float64) string {
	if rate < 10 {
		return fmt.Sprintf("%.2g", rate)
	}
	return humanize.Comma(int64(math.Round(rate)))
}
