// Values on their way to MySQL and from it.

package sql

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// parameter refuses a fraction for an integer column, which MySQL would round even in strict mode.
func (m *mysql) parameter(value []byte, columnType string) (any, error) {
	switch plain := plainText(value); columnType {
	case "json":
		return storable(value), nil
	case "tinyint", "smallint", "mediumint", "int", "bigint", "bit", "year":
		n, ok := new(big.Int).SetString(whole(plain[:min(len(plain), 200)]), 10)
		switch {
		case ok && n.IsInt64():
			return n.Int64(), nil
		case ok && n.IsUint64():
			return n.Uint64(), nil
		}
		return nil, fmt.Errorf("its type %s cannot hold %s", columnType, record.Excerpt(value))
	case "timestamp":
		return m.time(plain, time.UTC, zoneless)
	case "datetime":
		return m.time(plain, m.zone, zoneless)
	case "date":
		return m.time(plain, m.zone, time.DateOnly)
	default:
		if kindOf(value) == nested { // MariaDB's json is a kind of text
			return storable(value), nil
		}
		return plain, nil
	}
}

func (*mysql) identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (m *mysql) results(ctx context.Context, query string) ([]column, error) {
	const noColumn, ambiguous, repeatedName, syntax = 1054, 1052, 1060, 1064
	columns, err := columnsOf(m.pool.QueryContext(ctx, subquery(query)+" LIMIT 0"))
	if e, ok := errors.AsType[*driver.MySQLError](err); ok && slices.Contains([]uint16{noColumn, ambiguous, repeatedName, syntax}, e.Number) {
		return nil, connector.Fatal(err)
	}
	return columns, err
}

// scan prepares even a statement without arguments, or a row would be spelt in two ways.
func (m *mysql) scan(ctx context.Context, s statement, columns []column, visit func([]byte) bool) error {
	prepared, err := m.pool.PrepareContext(ctx, s.text)
	if err != nil {
		return err
	}
	defer prepared.Close()
	rows, err := prepared.QueryContext(ctx, s.args...)
	if err != nil {
		return err
	}
	return visitRows(rows, columns, appendFromMySQL, visit)
}

func appendFromMySQL(dst []byte, value any, columnType string) []byte {
	raw, ok := value.([]byte)
	switch {
	case !ok || isBinary(columnType):
		return appendPlain(dst, value)
	case columnType == "BIT":
		return new(big.Int).SetBytes(raw).Append(dst, 10)
	case columnType == "JSON":
		return appendDocument(dst, raw)
	case columnType == "DECIMAL" || columnType == "UNSIGNED BIGINT":
		digits, fraction, _ := bytes.Cut(raw, []byte("."))
		if digits = bytes.TrimLeft(digits, "0"); len(digits) == 0 { // ZEROFILL
			digits = []byte("0")
		}
		if dst, fraction = append(dst, digits...), bytes.TrimRight(fraction, "0"); len(fraction) > 0 {
			dst = append(append(dst, '.'), fraction...)
		}
		return dst
	case columnType == "DATETIME":
		raw = bytes.Replace(raw, []byte(" "), []byte("T"), 1)
	case columnType == "TIMESTAMP":
		raw = append(bytes.Replace(raw, []byte(" "), []byte("T"), 1), 'Z')
	}
	return record.AppendQuoted(dst, raw)
}

func isBinary(columnType string) bool {
	return strings.HasSuffix(columnType, "BLOB") || strings.HasSuffix(columnType, "BINARY") || columnType == "GEOMETRY"
}

// argument keeps an integer one, since MySQL would compare it with text as a double.
func (*mysql) argument(value []byte, c column) any {
	plain := plainText(value)
	if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return n
	} else if n, err := strconv.ParseUint(string(value), 10, 64); err == nil {
		return n
	} else if blob, err := base64.StdEncoding.DecodeString(plain); err == nil && isBinary(c.typ) {
		return blob
	} else if c.typ == "TIMESTAMP" {
		return strings.TrimSuffix(plain, "Z")
	}
	return plain
}
