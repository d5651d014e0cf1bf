package conformance

import (
	"fmt"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

func table(t *testing.T) fixture {
	url := serve(t, testserver.MariaDB) + "/test"
	return fixture{
		sink:   fmt.Sprintf("{type: sql, url: %q, table: t}", url),
		source: fmt.Sprintf(`{type: sql, url: %q, query: "SELECT * FROM t", cursor: n, every: 5ms}`, url),
	}
}
