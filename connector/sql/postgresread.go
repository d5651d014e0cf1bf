// Reading from PostgreSQL.

package sql

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/wlsp2p/wlsp2p/connector"
)

func (p *postgres) results(ctx context.Context, query string) (columns []column, _ error) {
	described, err := p.conn.Prepare(ctx, "", subquery(query), nil)
	// Its syntax, a column, a function, an ambiguous name. A table or a right may yet come.
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains([]string{"42601", "42703", "42883", "42702"}, e.Code) {
		return nil, connector.Fatal(err)
	} else if err != nil {
		return nil, err
	}
	for _, field := range described.Fields {
		columns = append(columns, column{name: field.Name})
	}
	return columns, nil
}

// scan has the server make the JSON, since it knows every type.
func (p *postgres) scan(ctx context.Context, s statement, _ []column, visit func([]byte) bool) error {
	result := p.conn.ExecParams(ctx, "SELECT to_json(r.*) FROM ("+s.text+"\n) AS r", asText(s.args), nil, nil, nil)
	for more := true; more && result.NextRow(); {
		row := result.Values()[0]
		if bytes.ContainsAny(row, "\r\n") { // a json column keeps its layout
			row = appendDocument(nil, row)
		}
		more = visit(row)
	}
	_, err := result.Close()
	return cmp.Or(err, ctx.Err())
}

func (*postgres) argument(value []byte, _ column) any { return plainText(value) }
