package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	// silence is how long the server waits for a sink that says nothing. Then it ends the connection,
	// whose locks would keep that sink's successor waiting.
	silence = 15 * time.Second

	maxParameters = 65535 // of a statement
)

// mysql speaks to MySQL and MariaDB.
type mysql struct {
	calendar
	config *driver.Config
	pool   *sql.DB // of one connection, which it replaces when that has been idle
	tx     *sql.Tx
}

func newMySQL(spec *topology.Connector, zone *time.Location, forSource bool) (*mysql, error) {
	u, err := connector.ParseURL(spec.URL, "mysql", "mariadb")
	if err != nil {
		return nil, err
	}
	c := driver.NewConfig()
	password, _ := u.User.Password()
	c.User, c.Passwd = cmp.Or(spec.Username, u.User.Username()), cmp.Or(spec.Password, password)
	c.Net, c.Addr, c.DBName = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), strings.Trim(u.Path, "/")
	c.Timeout, c.Logger, c.ClientFoundRows, c.RejectReadOnly = connectTimeout, &driver.NopLogger{}, true, !forSource
	c.ConnectionAttributes = "program_name:wlsp2p"
	c.Params = map[string]string{"time_zone": "'+00:00'"} // so that a TIMESTAMP is one instant, also when the clocks change
	if !forSource {
		c.Params["sql_mode"] = "'ANSI_QUOTES,STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_ENGINE_SUBSTITUTION'"
		c.Params["wait_timeout"] = fmt.Sprint(silence.Seconds())
	}
	return &mysql{calendar: newCalendar(zone), config: c}, secure(c, u, spec.TLS)
}

// secure follows `tls:`, or else the URL's ssl-mode, which means what it does to MySQL's own client.
func secure(c *driver.Config, u *url.URL, given topology.TLS) (err error) {
	options := u.Query()
	mode := strings.ToLower(cmp.Or(options.Get("ssl-mode"), "preferred"))
	options.Del("ssl-mode")
	switch {
	case len(options) > 0 || !slices.Contains([]string{"disabled", "preferred", "required", "verify_identity"}, mode):
		return errors.New("the only option of a mysql:// URL is ssl-mode, which is disabled, preferred, required or verify_identity")
	case given != topology.TLS{} || mode == "verify_identity":
		c.TLS, err = connector.TLS(given)
	case mode != "disabled":
		c.TLS, c.AllowFallbackToPlaintext = &tls.Config{InsecureSkipVerify: true}, mode == "preferred" //nolint:gosec // these modes only encrypt
	}
	return err
}

func (m *mysql) open(ctx context.Context) error {
	if m.pool != nil {
		return nil
	}
	dialer, err := driver.NewConnector(m.config)
	if err != nil {
		return err
	}
	m.pool = sql.OpenDB(dialer)
	m.pool.SetConnMaxIdleTime(silence / 2)
	if err := m.pool.PingContext(ctx); err != nil {
		return errors.Join(fmt.Errorf("cannot connect to the database: %w", err), m.close())
	}
	return nil
}

func (m *mysql) close() error {
	if m.tx != nil {
		_ = m.tx.Rollback() // or the server does, when the connection ends
	}
	pool := m.pool
	if m.pool, m.tx = nil, nil; pool == nil {
		return nil
	}
	return pool.Close()
}

func (*mysql) mark(int) string { return "?" }

func (*mysql) traits() traits { return traits{commitsAtDDL: true, anyKeyConflicts: true} }

func (m *mysql) begin(ctx context.Context) (err error) {
	m.tx, err = m.pool.BeginTx(ctx, nil)
	return err
}

// end sends the word itself, since the driver's own Commit heeds no deadline.
func (m *mysql) end(ctx context.Context, how string) error {
	_, err := m.tx.ExecContext(ctx, how)
	if err == nil {
		_ = m.tx.Rollback() // of nothing; it gives the connection back
		m.tx = nil
	}
	return err
}

// run makes one INSERT of those that are alike, since each statement costs a round trip.
func (m *mysql) run(ctx context.Context, statements ...statement) error {
	prepared := map[string]*sql.Stmt{} // which end with the transaction
	for found := int64(0); len(statements) > 0; {
		s, n := statements[0], 1
		for ; s.row != "" && n < len(statements) && statements[n].text == s.text && len(s.args)+len(statements[n].args) <= maxParameters; n++ {
			s.args = append(s.args, statements[n].args...)
		}
		if statements = statements[n:]; n > 1 {
			at := strings.LastIndex(s.text, s.row)
			s.text = s.text[:at] + strings.Repeat(s.row+", ", n-1) + s.text[at:]
		}
		if s.otherwise && found > 0 {
			continue
		}
		var (
			result sql.Result
			err    error
		)
		if prepared[s.text] == nil {
			prepared[s.text], err = m.tx.PrepareContext(ctx, s.text) //nolint:sqlclosecheck // see above
		}
		if err == nil {
			result, err = prepared[s.text].ExecContext(ctx, s.args...)
		}
		if err != nil {
			return blameRow(err)
		}
		found, _ = result.RowsAffected() // which the driver always knows
	}
	return nil
}

// blameRow marks an error as Rejected if it is about bad data, a constraint, a warning that strict
// mode has made an error, or a trigger's signal. Some such errors have only a number.
func blameRow(err error) error {
	const noDefault, badValue, badJSON, checkFails, tooLarge = 1364, 1366, 3140, 3819, 1153
	e, ok := errors.AsType[*driver.MySQLError](err)
	if ok && (slices.Contains([]string{"22", "23", "01", "45"}, string(e.SQLState[:2])) ||
		slices.Contains([]uint16{noDefault, badValue, badJSON, checkFails, tooLarge}, e.Number)) {
		return connector.Rejected(err)
	}
	return err
}

func (m *mysql) query(ctx context.Context, text string, args ...any) ([][]string, error) {
	if m.tx == nil {
		return texts(m.pool.QueryContext(ctx, text, args...))
	}
	return texts(m.tx.QueryContext(ctx, text, args...))
}

func (*mysql) createPositions(t table) string {
	return fmt.Sprintf("CREATE TABLE %s (name varchar(512) PRIMARY KEY, generation bigint NOT NULL, progress longtext NOT NULL) %s", t, tableOptions)
}

func (m *mysql) claim(ctx context.Context, positions table, fence connector.Fence) (string, error) {
	if _, err := m.tx.ExecContext(ctx, fmt.Sprintf(`INSERT INTO %s (name, generation, progress) VALUES (?, ?, '')
		ON DUPLICATE KEY UPDATE generation = GREATEST(generation, VALUES(generation))`, positions), fence.Name, fence.Generation); err != nil {
		return "", err
	}
	return unlessFenced(m.query(ctx, fmt.Sprintf("SELECT progress FROM %s WHERE name = ? AND generation = ? FOR UPDATE", positions), fence.Name, fence.Generation))
}

func (m *mysql) advance(ctx context.Context, positions table, fence connector.Fence, progress string) error {
	result, err := m.tx.ExecContext(ctx, fmt.Sprintf("UPDATE %s SET progress = ? WHERE name = ? AND generation = ?", positions),
		progress, fence.Name, fence.Generation)
	if err != nil {
		return err
	}
	if found, _ := result.RowsAffected(); found == 0 { // which the driver always knows
		return connector.ErrFenced
	}
	return nil
}
