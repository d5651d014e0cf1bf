package nats

import (
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/wlsp2p/wlsp2p/connector"
)

// credentialKeys hold a file's text and never its path, since the connector may run on any daemon.
var credentialKeys = []connector.Key{
	{Name: "creds", Type: connector.Secret, Doc: "The text of a `.creds` file, as a hosted NATS hands them out; usually a `${NAME}`"},
	{Name: "nkey", Type: connector.Secret, Doc: "The seed of a user's NKey, which starts with `SU`"},
}

func checkCredentials(s *connector.Settings, complain connector.Complain) {
	if s.Option("creds") != "" && s.Option("nkey") != "" {
		complain("nkey", "`creds:` has its own NKey; remove one of the two")
	} else if !strings.Contains(s.Option("creds")+s.Option("nkey"), "${") {
		if _, err := credentials(s); err != nil {
			complain("", "%v", err)
		}
	}
}

var (
	errCreds = errors.New("`creds:` must be the text of a .creds file, with a JWT and a seed; give the file to `wlsp2p secret set NAME`, and write \"${NAME}\"")
	errNKey  = errors.New("`nkey:` must be a user's seed, which starts with SU, and neither its public key nor its file")
)

// credentials returns the options that sign the server's challenge, if there is a key to.
func credentials(s *connector.Settings) ([]nats.Option, error) {
	// A Windows editor may have saved the file.
	text := func(key string) []byte {
		return []byte(strings.NewReplacer("\uFEFF", "", "\r", "").Replace(strings.TrimSpace(s.Option(key))) + "\n")
	}
	switch {
	case s.Option("creds") != "":
		jwt, _ := nkeys.ParseDecoratedJWT(text("creds")) // which cannot fail
		if _, err := nkeys.ParseDecoratedUserNKey(text("creds")); err != nil || strings.Count(jwt, ".") != 2 {
			return nil, errCreds
		}
		return []nats.Option{nats.UserCredentialBytes(text("creds"))}, nil
	case s.Option("nkey") != "":
		pair, err := nkeys.ParseDecoratedUserNKey(text("nkey"))
		if err != nil {
			return nil, errNKey
		}
		public, err := pair.PublicKey()
		return []nats.Option{nats.Nkey(public, pair.Sign)}, err
	}
	return nil, nil
}
