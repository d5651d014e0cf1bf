package p2p

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// With these set, the test binary is a daemon that signals can be sent to.
const (
	childDir    = "P2P_TEST_CHILD_DIR"
	childInvite = "P2P_TEST_CHILD_INVITE"
)

// runChild prints each state of its directory, until its standard input closes.
func runChild(dir string) {
	m, err := Open(context.Background(), Config{Dir: dir, Name: "child", Invite: os.Getenv(childInvite), Listen: "127.0.0.1"})
	if err != nil {
		panic(err)
	}
	defer m.Close()
	m.Subscribe(func(peers []*wire.Peer) { fmt.Println(summary(peers)) })
	_, _ = io.Copy(io.Discard, os.Stdin)
}
