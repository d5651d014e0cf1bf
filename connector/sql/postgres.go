package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// connectTimeout is how long each of a URL's hosts is given.
const connectTimeout = 10 * time.Second

// postgres uses only the wire layer of pgx. Every value travels as text, and the
// server reads it as its column's type, so no number is rounded on the way.
type postgres struct {
	standard
	calendar
	config *pgconn.Config
	conn   *pgconn.PgConn
}

func newPostgres(spec *topology.Connector, zone *time.Location) (*postgres, error) {
	config, err := pgconn.ParseConfig(spec.URL)
	if err != nil { // which would repeat the URL
		return nil, errors.New("`url:` must be sqlite:PATH, or postgres:// or mysql:// and USER:PASSWORD@HOST/DATABASE, with valid options")
	}
	config.User, config.Password = cmp.Or(spec.Username, config.User), cmp.Or(spec.Password, config.Password)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "wlsp2p")
	if spec.TLS != (topology.TLS{}) {
		secure, err := connector.TLS(spec.TLS)
		if err != nil {
			return nil, err
		}
		demandTLS(config, secure)
	}
	// Or a host that is silent would use up the time of those behind it.
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, min(connectTimeout, cmp.Or(spec.Timeout, defaultTimeout)/2))
	p := &postgres{config: config, calendar: newCalendar(zone)}
	p.ask = p.query
	return p, nil
}

// demandTLS leaves one way to each of the URL's hosts, where `sslmode` may have made two.
func demandTLS(config *pgconn.Config, secure *tls.Config) {
	hosts := append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}, config.Fallbacks...)
	hosts = slices.CompactFunc(hosts, func(a, b *pgconn.FallbackConfig) bool { return a.Host == b.Host && a.Port == b.Port })
	for _, host := range hosts {
		host.TLSConfig = secure.Clone()
		host.TLSConfig.ServerName = host.Host
	}
	config.TLSConfig, config.Fallbacks = hosts[0].TLSConfig, hosts[1:]
}

func (p *postgres) open(ctx context.Context) (err error) {
	if p.conn != nil {
		return nil
	}
	if p.conn, err = pgconn.ConnectConfig(ctx, p.config); err != nil {
		tries := strings.Split(cmp.Or(errors.Unwrap(err), err).Error(), "\n") // with TLS and without, for each address
		return fmt.Errorf("cannot connect to the database: %s", tries[len(tries)-1])
	}
	return nil
}

func (p *postgres) close() error {
	if p.conn == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn := p.conn
	p.conn = nil
	return conn.Close(ctx)
}

// begin has the server end the transaction of a daemon that falls silent, whose
// locks would keep its successor waiting.
func (p *postgres) begin(ctx context.Context) error {
	return p.conn.Exec(ctx, "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '15s'").Close()
}

func (p *postgres) end(ctx context.Context, how string) error {
	return p.run(ctx, statement{text: how})
}

// run sends all the statements before it waits for any.
func (p *postgres) run(ctx context.Context, statements ...statement) error {
	pipeline := p.conn.StartPipeline(ctx)
	for i, s := range statements {
		if i == 0 || s.text != statements[i-1].text {
			pipeline.SendPrepare("", s.text, nil)
		}
		pipeline.SendQueryPrepared("", asText(s.args), nil, nil)
	}
	err := pipeline.Sync()
	err = cmp.Or(pipeline.Close(), err)
	switch e, ok := errors.AsType[*pgconn.PgError](err); {
	case ok && e.Code == "42P10":
		return noKey(err)
	case ok && faultOfTheRow(e):
		return connector.Rejected(err)
	}
	return err
}

// nullInKey matches the detail of an error about a row whose partition key has a null.
var nullInKey = regexp.MustCompile(`= \((.*, )?null[,)]`)

// faultOfTheRow is false of the errors that look like bad data, but that only the
// database's owner can mend, and that the rows behind would get too.
func faultOfTheRow(e *pgconn.PgError) bool {
	switch {
	case e.Code == "2200H": // a sequence is exhausted
		return false
	case e.Code == "23514" && e.Routine == "ExecFindPartition": // it shares its code with CHECK
		return nullInKey.MatchString(e.Detail)
	}
	class := e.Code[:min(len(e.Code), 2)]
	return slices.Contains([]string{"22", "23", "54", "P0"}, class) // bad data, a constraint, a limit, a trigger's exception
}

func (p *postgres) query(ctx context.Context, text string, args ...any) ([][]string, error) {
	result := p.conn.ExecParams(ctx, text, asText(args), nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, value := range row {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows, result.Err
}

func asText(args []any) [][]byte {
	values := make([][]byte, len(args))
	for i, arg := range args {
		if arg != nil {
			values[i] = fmt.Append([]byte{}, arg) // nil would be null
		}
	}
	return values
}
