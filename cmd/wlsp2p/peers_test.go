package main

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func TestATabsRowSaysWhatItIsDoing(t *testing.T) {
	tab := api.Peer{Name: "t", Kind: "browser", Role: "guest", Alive: true, Cores: 2, Speed: 4, CPU: 0.5, Rank: 1, Cluster: "a", Capabilities: []string{"camera"}}
	paused, viewer := tab, tab
	paused.Paused, viewer.View, viewer.Capabilities = true, "demo/out", nil
	for want, p := range map[string]api.Peer{
		"t|browser|alive|2|4.00|50%|-|-|1.00|a|camera": tab,
		"t|browser|paused|2|4.00|50%|-|-|-|a|camera":   paused,
		"t|browser|watching demo/out|-|-|-|-|-|-|a|":   viewer,
	} {
		if got := strings.Join(peerRow(p), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
