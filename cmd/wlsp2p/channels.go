package main

// The streams that a topology shares, as status and explain show them.

import (
	"fmt"
	"strings"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func explainSharing(explained []api.ExplainedOperator) {
	var order []string
	operators := map[string]api.Operator{}
	for _, op := range explained {
		order, operators[op.Name] = append(order, op.Name), api.Operator{Channels: op.Channels, Subscription: op.Subscription}
	}
	printSharing(order, operators)
}

func printSharing(order []string, operators map[string]api.Operator) {
	rows := [][]string{{"OPERATOR", "CHANNEL", "SENT", "SUBSCRIBERS", "CARRIES"}}
	for _, name := range order {
		if s := operators[name].Subscription; s != nil {
			fmt.Printf("\n%s\n", printable(fmt.Sprintf("For %s it %s channel %d, which carries %s.", name, s.How, s.Channel, carried(s.Selection))))
		}
		for _, c := range operators[name].Channels {
			var subscribers []string
			for _, s := range c.Subscribers {
				subscribers = append(subscribers, s.Topology)
			}
			if subscribers == nil {
				subscribers = []string{"none"}
			}
			rows = append(rows, []string{name, fmt.Sprint(c.ID), number(c.Records), strings.Join(subscribers, ", "), carried(c.Selection)})
		}
	}
	printSection(rows)
}

func carried(s api.Selection) string {
	text := "whole records"
	if len(s.Fields) > 0 {
		text = strings.Join(s.Fields, ", ")
	}
	if s.Port != "" {
		text += " from ." + s.Port
	}
	if len(s.Filter) > 0 {
		text += " when " + strings.Join(s.Filter, " AND ")
	}
	return text
}
