package link

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
)

func TestALinkIsLetGoOnlyWhenNobodyHasAUseForIt(t *testing.T) {
	var u usage
	now := time.Unix(1_800_000_000, 0)
	u.Use()
	u.Work()
	if use := u.use(now); use != liveness.Busy {
		t.Errorf("after work its use is %d", use)
	}
	u.Use()
	if use := u.use(now.Add(linger)); use != liveness.Kept {
		t.Errorf("after other mail its use is %d", use)
	}
	if use := u.use(now.Add(2 * linger)); use != liveness.Unused {
		t.Errorf("in the end its use is %d", use)
	}

	// Mail may come between that verdict and its execution.
	u.Use()
	if u.setPace(0, liveness.IdlePace); u.parting() {
		t.Fatal("it parts with mail on its way")
	}
	u.use(now)
	u.theirWish.Store(int64(liveness.IdlePace))
	if u.setPace(0, liveness.IdlePace); u.parting() {
		t.Fatal("it parts though the peer wants it")
	}
	u.theirWish.Store(0)
	if tell := u.setPace(0, liveness.IdlePace); !tell || !u.parting() || u.Use() {
		t.Error("it does not part, or still takes mail")
	}
}
