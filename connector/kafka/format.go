package kafka

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/kafka/internal/schema"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A format converts between records and the values of messages: by a registry, by a schema file,
// or as any connector does. An error that is not Rejected is the registry's.
type format struct {
	spec     *connector.Settings
	encoder  connector.Encoder
	registry *schema.Registry
	files    *schema.Files
	codec    schema.Codec // of the files
	scratch  []byte
}

func filesOf(s *connector.Settings) (*schema.Files, error) {
	if s.Option("schema") == "" {
		return nil, nil //nolint:nilnil // it needs none
	}
	files, err := schema.ParseFiles(s.Option("schema"))
	return &files, err
}

func newFormat(env connector.Env) (f *format, err error) {
	f = &format{spec: env.Spec, encoder: connector.NewEncoder(env.Spec, template.Text)}
	zone := cmp.Or(env.Zone, time.UTC)
	switch f.files, err = filesOf(env.Spec); {
	case err != nil:
	case env.Option("registry") != "":
		f.registry, err = newRegistry(env, zone)
	case f.files != nil:
		f.codec, err = f.files.Codec(env.Option("message"), zone)
	}
	return f, err
}

func newRegistry(env connector.Env, zone *time.Location) (*schema.Registry, error) {
	u, err := connector.ParseURL(env.Option("registry"), "http", "https")
	if err != nil {
		return nil, errors.New("`registry:` must be an http:// or https:// URL")
	}
	timeout := cmp.Or(env.Spec.Timeout, defaultTimeout)
	transport, err := connector.Transport(env.Spec.TLS, timeout)
	if err != nil {
		return nil, err
	}
	// The brokers' CA need not be the registry's.
	if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM([]byte(env.Spec.TLS.CA)) {
		transport.TLSClientConfig.RootCAs = roots
	}
	password, _ := u.User.Password()
	user, password := cmp.Or(env.Option("registry_username"), u.User.Username()), cmp.Or(env.Option("registry_password"), password)
	u.User = nil
	options := []sr.ClientOpt{sr.URLs(u.String()), sr.UserAgent("wlsp2p"), sr.HTTPClient(&http.Client{Transport: transport, Timeout: timeout})}
	if user != "" {
		options = append(options, sr.BasicAuth(user, password))
	}
	return schema.NewRegistry(zone, options...)
}

// decode gives no record for a tombstone.
func (f *format) decode(ctx context.Context, value []byte, meta string) (records []record.Record, err error) {
	switch {
	case value == nil:
		return nil, nil
	case f.registry != nil:
		if f.scratch, err = f.registry.Decode(ctx, f.scratch[:0], value); err != nil {
			return nil, err
		}
	case f.codec != nil:
		f.scratch, err = f.codec.Decode(f.scratch[:0], value)
	default:
		records, err = connector.Reread(f.spec, value, meta)
	}
	if err == nil && (f.registry != nil || f.codec != nil) {
		records, err = connector.Decode(topology.FormatJSON, f.scratch, meta)
	}
	if err == nil {
		return records, nil
	} else if f.registry == nil && len(value) > 5 && value[0] == 0 {
		err = fmt.Errorf("%w; if it begins with the id of a schema, add `registry:`", err)
	}
	return nil, connector.Rejected(err)
}

func (f *format) encode(ctx context.Context, topic string, r record.Record) (_ []byte, err error) {
	codec := f.codec
	if f.registry != nil {
		if codec, err = f.registry.Encoder(ctx, topic+"-value", f.files, f.spec.Option("message")); err != nil {
			return nil, err
		}
	}
	if codec == nil {
		return f.encoder.Encode(r)
	}
	value, err := f.encoder.Value(r)
	if err != nil {
		return nil, err
	}
	if value, err = codec.Encode([]byte{}, value); err != nil { // nil would be a tombstone
		return nil, connector.Rejected(err)
	}
	return value, nil
}
