package conformance

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/node"
)

// The file connector has other code for these than for its fixture.
func TestParquetAndBuckets(t *testing.T) {
	server, err := testserver.SeaweedFS(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	defer server.Kill()
	for _, keys := range []string{"path: a.parquet", `path: "s3://` + testserver.Bucket + `/a.csv.gz", ` + server.S3Keys()} {
		both := "{type: file, " + keys + "}"
		(&bench{t: t, registry: node.Connectors(), dir: t.TempDir(), fixture: fixture{sink: both, source: both}}).roundTrip()
	}
}

func port(t *testing.T) fixture {
	addr, err := testserver.FreeAddr()
	ct.Must(t, err)
	return fixture{sink: fmt.Sprintf(`{type: socket, url: "tcp://%s"}`, addr), source: fmt.Sprintf(`{type: socket, listen: "tcp://%s"}`, addr)}
}

// talker is a server that sends the records to whoever connects first.
func talker(t *testing.T) fixture {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	ct.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, strings.Join(records, "\r\n"))
			_ = conn.Close()
		}
	}()
	return fixture{sink: "{type: stdout}", source: fmt.Sprintf(`{type: socket, url: "tcp://%s"}`, listener.Addr())}
}
