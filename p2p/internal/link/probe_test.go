package link

import (
	"context"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/wlsp2p/wlsp2p/p2p/internal/estimate"
)

func TestALinkStaysFastIfAProbeIsRefusedButNotIfItTimesOut(t *testing.T) {
	var m measure
	m.probed(estimate.Finding{Wide: true, Fast: true}, nil)
	ctx, timeOut := context.WithCancel(t.Context())
	if m.probed(estimate.Finding{}, unanswered(ctx, network.ErrReset)); !m.Fast() {
		t.Error("a refusal has made it slow")
	}
	timeOut()
	if m.probed(estimate.Finding{}, unanswered(ctx, network.ErrReset)); m.Fast() {
		t.Error("silence has left it fast")
	}
}
