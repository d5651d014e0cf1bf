// Reading from SQLite.

package sql

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// openToRead opens the file anew for each poll, since it may have been replaced.
func (s *sqlite) openToRead(ctx context.Context) error {
	if _, err := os.Stat(s.at.String()); errors.Join(err, s.close()) != nil {
		return fmt.Errorf("cannot open the database: %w", err)
	}
	if err := s.connect(ctx, url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(2000)"}}); err != nil {
		return err
	}
	_, err := driver.Limit(s.conn, codes.SQLITE_LIMIT_ATTACHED, 0) // or a query could reach any other file
	return err
}

func (s *sqlite) results(ctx context.Context, query string) ([]column, error) {
	columns, err := columnsOf(s.conn.QueryContext(ctx, subquery(query)+" LIMIT 0"))
	if err != nil && strings.Contains(err.Error(), "no such table") { // which its writer may yet make
		return nil, err
	}
	return columns, classify(err)
}

// scan hides the declared types from the driver by a unary plus. It would take the text of a DATETIME to be in UTC.
func (s *sqlite) scan(ctx context.Context, st statement, columns []column, visit func([]byte) bool) error {
	var plain []string
	for _, c := range columns {
		plain = append(plain, "+"+quote(c.name))
	}
	rows, err := s.conn.QueryContext(ctx, fmt.Sprintf("SELECT %s FROM (%s\n)", list(plain), st.text), st.args...)
	if err != nil {
		return err
	}
	return visitRows(rows, columns, func(dst []byte, value any, columnType string) []byte {
		if n, ok := value.(int64); ok && (n == 0 || n == 1) && strings.HasPrefix(columnType, "BOOL") {
			return strconv.AppendBool(dst, n == 1)
		} else if text, ok := value.(string); ok && columnType == "JSON" {
			return appendDocument(dst, []byte(text))
		}
		return appendPlain(dst, value)
	}, visit)
}

func (s *sqlite) argument(value []byte, _ column) any {
	arg, _ := s.parameter(value, "") // which refuses nothing for a column without a type
	return arg
}
