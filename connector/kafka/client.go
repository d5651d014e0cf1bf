package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/wlsp2p/wlsp2p/connector"
)

const defaultTimeout = 30 * time.Second

// mechanisms are those of SASL, in the order in which they are preferred.
var mechanisms = []string{"scram-sha-512", "scram-sha-256", "plain"}

var brokerSyntax = regexp.MustCompile(`^(?i:(kafka|plaintext|sasl_plaintext|ssl|sasl_ssl)://)?((?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?)/?$`)

// seeds returns the addresses in `brokers`, and whether a listener's name before one demands TLS.
func seeds(text string) (addresses []string, secure bool, _ error) {
	for broker := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		parts := brokerSyntax.FindStringSubmatch(broker)
		if parts == nil { // it is not repeated, since it may hold a password
			return nil, false, errors.New("each of `brokers:` must be HOST:PORT; a login goes in `username:` and `password:`")
		}
		addresses, secure = append(addresses, parts[2]), secure || strings.HasSuffix(strings.ToLower(parts[1]), "ssl")
	}
	return addresses, secure, nil
}

// A dialer makes clients of one cluster.
type dialer struct {
	options []kgo.Opt
	timeout time.Duration
}

func newDialer(env connector.Env) (dialer, error) {
	addresses, secure, err := seeds(env.Option("brokers"))
	if err != nil {
		return dialer{}, err
	}
	d := dialer{timeout: cmp.Or(env.Spec.Timeout, defaultTimeout), options: []kgo.Opt{
		kgo.SeedBrokers(addresses...), kgo.ClientID(env.ClientID()), kgo.DisableClientMetrics(), kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryTimeout(2 * time.Second), // so that `status` soon says why
	}}
	if secure || env.Option("tls") != "" {
		config, err := connector.TLS(env.Spec.TLS)
		if err != nil {
			return d, err
		}
		d.options = append(d.options, kgo.DialTLSConfig(config))
	}
	if user, password := env.Spec.Username, env.Spec.Password; user != "" {
		login := scram.Auth{User: user, Pass: password}
		all := []sasl.Mechanism{login.AsSha512Mechanism(), login.AsSha256Mechanism(), plain.Auth{User: user, Pass: password}.AsMechanism()}
		if i := slices.Index(mechanisms, env.Option("sasl")); i >= 0 {
			all = all[i : i+1]
		}
		d.options = append(d.options, kgo.SASL(all...))
	}
	return d, nil
}

// A client is used until its first failure, so that none of the library's own recovery can reorder or repeat a record.
type client struct {
	*kgo.Client
	admin   *kadm.Client
	close   func()
	timeout time.Duration
}

func (d dialer) dial(options ...kgo.Opt) (*client, error) {
	c, err := kgo.NewClient(slices.Concat(d.options, options)...)
	if err != nil {
		return nil, connector.Fatal(err)
	}
	return &client{c, kadm.NewClient(c), sync.OnceFunc(c.Close), d.timeout}, nil
}

// within closes the client if do takes too long, since nothing else ends the wait for a message that is under way.
func (c *client) within(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	defer context.AfterFunc(ctx, c.close)()
	err := do(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the brokers have not answered in %v", c.timeout)
	}
	return err
}
