package vault

import (
	"fmt"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestInALargeMeshEachHolderSendsASecretToAFew(t *testing.T) {
	w, key := newWorld(t), Key{Name: "S"}
	allow := []string{"b"}
	for i := range 20 {
		id := fmt.Sprint("d", i)
		w.vaults[id], w.peers = newVault(id, 0), append(w.peers, &wire.Peer{Id: id, Name: id, Role: wire.Role_ROLE_HOST})
		if i%2 == 0 {
			allow = append(allow, id)
		}
	}
	for _, p := range w.peers {
		p.Distant = true
	}
	w.put(&wire.SecretTerms{Name: "S", SetBy: "a", Allow: allow}, "text")
	w.expect(key, "text", "text", "")

	// The others come once the admin has gone, so b is the only holder.
	for _, p := range w.peers {
		p.Alive = p.Id != "a"
	}
	w.vaults["b"].setPeers(w.peers)
	envelopes, _ := w.vaults["b"].envelopes(w.now)
	if len(envelopes) != feeders {
		t.Errorf("b sends %d envelopes", len(envelopes))
	}
	w.settle()
	for _, id := range allow {
		if e := w.vaults[id].entries[key]; e == nil || e.Texts == nil {
			t.Errorf("%s lacks the secret", id)
		}
	}

	// If those that feed a daemon die, it falls to others.
	w.vaults["d8"] = newVault("d8", 1<<32)
	w.peers.Find("d8").StartedMs++
	for _, id := range []string{"d2", "d4", "d6"} {
		w.vaults[id] = newVault(id, 1<<32)
	}
	w.settle()
	for _, id := range []string{"d2", "d4", "d6"} {
		w.peers.Find(id).Alive = false
	}
	if w.settle(); w.vaults["d8"].entries[key] == nil {
		t.Error("d8 has not been given the secret again")
	}
}
