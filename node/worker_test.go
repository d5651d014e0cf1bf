package node

import (
	"strings"
	"testing"
)

func TestAProgramThatServesNoWorkerIsToldSo(t *testing.T) {
	defer servesWorkers.Store(servesWorkers.Swap(false))
	_, err := Start(t.Context(), Config{Dir: t.TempDir(), Listen: "127.0.0.1"})
	if err == nil || !strings.Contains(err.Error(), "node.ServeWorker") {
		t.Errorf("got %v", err)
	}
}
