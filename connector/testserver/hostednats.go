package testserver

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nkeys"
)

// HostedNATS starts a server that trusts an operator, as a hosted one does. It returns
// the text of the .creds file of its one user.
func HostedNATS(ctx context.Context, dir string) (s *Server, creds string, err error) {
	operator, errOperator := nkeys.CreateOperator()
	account, errAccount := nkeys.CreateAccount()
	user, errUser := nkeys.CreateUser()
	if err := errors.Join(errOperator, errAccount, errUser); err != nil {
		return nil, "", err
	}
	const unlimited = `"subs":-1,"data":-1,"payload":-1`
	s, err = NATSWithoutPassword(ctx, dir,
		fmt.Sprintf("operator: %q", jwt(operator, operator, `"type":"operator"`)), "resolver: MEMORY",
		fmt.Sprintf("resolver_preload: {%s: %q}", public(account), jwt(operator, account, `"type":"account","limits":{"conn":-1,`+unlimited+`}`)),
	)
	seed, _ := user.Seed() // a key that was made here has one
	return s, fmt.Sprintf("-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n",
		jwt(account, user, `"type":"user",`+unlimited), seed), err
}

// NATSWithoutPassword starts a server whose settings say whom it admits.
func NATSWithoutPassword(ctx context.Context, dir string, settings ...string) (*Server, error) {
	s, err := newServer("nats", dir)
	if err != nil {
		return nil, err
	}
	s.command, s.ready, s.quit = []string{"nats-server", "-c", s.path("conf")}, "Server is ready", os.Interrupt
	if err := s.write("conf", append(settings, fmt.Sprintf("listen: %q", s.Addr))...); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}

func public(key nkeys.KeyPair) string {
	text, _ := key.PublicKey() // a key that was made here has one
	return text
}

func jwt(issuer, subject nkeys.KeyPair, claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." +
		encode(fmt.Appendf(nil, `{"iss":%q,"sub":%q,"iat":1,"nats":{"version":2,%s}}`, public(issuer), public(subject), claims))
	signature, _ := issuer.Sign([]byte(signed))
	return signed + "." + encode(signature)
}
