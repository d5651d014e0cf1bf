// The results of the databases that are reached through database/sql.

package sql

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// texts returns all the rows of a result that has no nulls.
func texts(rows *sql.Rows, err error) (all [][]string, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row, into := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			into[i] = &row[i]
		}
		all, err = append(all, row), rows.Scan(into...)
	}
	return all, errors.Join(err, rows.Err())
}

func columnsOf(rows *sql.Rows, err error) (columns []column, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	for _, t := range types {
		columns = append(columns, column{name: t.Name(), typ: t.DatabaseTypeName()})
	}
	return columns, errors.Join(err, rows.Err())
}

// visitRows gives visit each row as an object, in which spell has written each value that is not null.
func visitRows(rows *sql.Rows, columns []column, spell func(dst []byte, value any, columnType string) []byte, visit func([]byte) bool) error {
	defer rows.Close()
	values, into, labels := make([]any, len(columns)), make([]any, len(columns)), make([][]byte, len(columns))
	for i, c := range columns {
		into[i], labels[i] = &values[i], append(record.AppendQuoted([]byte{','}, []byte(c.name)), ':')
	}
	var row []byte
	for more := true; more && rows.Next(); more = visit(row) {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		row = row[:0]
		for i, value := range values {
			if row = append(row, labels[i]...); value == nil {
				row = append(row, "null"...)
			} else {
				row = spell(row, value, columns[i].typ)
			}
		}
		row = append(row, '}')
		row[0] = '{'
	}
	return rows.Err()
}

// appendPlain appends a driver's value as JSON. Bytes become base64.
func appendPlain(dst []byte, value any) []byte {
	switch v := value.(type) {
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case uint64:
		return strconv.AppendUint(dst, v, 10)
	case float32:
		return connector.AppendFloat(dst, float64(v), 32)
	case float64:
		return connector.AppendFloat(dst, v, 64)
	case string:
		return record.AppendQuoted(dst, []byte(v))
	}
	blob, _ := value.([]byte) // the drivers give nothing else
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), blob), '"')
}

// appendDocument appends the value of a JSON column on one line, or as text if it is no JSON after all.
func appendDocument(dst, document []byte) []byte {
	compact := bytes.NewBuffer(dst)
	if json.Compact(compact, document) != nil {
		return record.AppendQuoted(dst, document)
	}
	return compact.Bytes()
}
