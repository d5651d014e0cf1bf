package testserver

import (
	"fmt"
	"strings"
)

// DuckDB runs statements in a folder, and returns the rows that they print, with | between the columns.
func DuckDB(dir, statements string) ([]string, error) {
	const offline = "SET autoinstall_known_extensions = false; "
	cmd := Command("duckdb", "-batch", "-bail", "-list", "-noheader", "-c", offline+statements)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("duckdb: %w; `make servers` installs it\n%s", err, out)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), nil
}
